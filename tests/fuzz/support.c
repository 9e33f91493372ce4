#include "support.h"

#include "base/json/tree.h"
#include "base/utf8.h"
#include "exporters/formats/input_text.h"

void fail_property(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

bool is_refusal(int result, const struct error *error) {
    REQUIRE(result >= 0 || *error->text);
    return result < 0;
}

FILE *text_begin(struct memory_stream *rendering) {
    REQUIRE(memory_stream_begin(rendering) == 0);
    return rendering->out;
}

char *text_finish(struct memory_stream *rendering, int result) {
    REQUIRE(memory_stream_finish(rendering, result) == 0);
    return rendering->data;
}

void require_json(char *text) {
    struct json_tree tree;
    REQUIRE(json_tree_read(&tree, text, strlen(text), &(struct error){0}) == 0);
    json_tree_free(&tree);
    free(text);
}

void require_fit_for_terminal(char *text) {
    size_t size = strlen(text);
    REQUIRE(utf8_is_valid(text, size));
    for (size_t at = 0; at < size;) {
        uint32_t code;
        at += utf8_read(text + at, size - at, &code);
        REQUIRE(code == '\n' || !utf8_is_control(code));
    }
    free(text);
}

bool read_input(const uint8_t *data, size_t size, struct bytes *text) {
    FILE *in = fmemopen((void *)data, size, "r");
    REQUIRE(in);
    struct error error = {0};
    int result = input_text_read(in, text, &error);
    (void)fclose(in);
    REQUIRE(result < 0 || strlen(text->data) == text->size);
    return !is_refusal(result, &error);
}
