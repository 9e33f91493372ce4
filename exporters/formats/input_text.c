#include "exporters/formats/input_text.h"

#include "base/encoding.h"
#include "base/prefix.h"
#include "exporters/trace/format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PIPE_IT(tool) "it is compressed; pipe it through `" tool "` and give - as the input"

enum { STEP_BYTES = 1 << 16 };

static int refuse_size(struct error *error) {
    return error_set(error, -EFBIG, "over the limit of %d MiB", MAX_INPUT_BYTES >> 20);
}

static int check_beginning(const char *text, struct error *error) {
    static const struct {
        const char *signature, *cause;
    } others[] = {{TRACE_MAGIC,
                   "it is a trace, for `cuflame trace` or --format perfetto; name the run's folder, or the "
                   "JSON profile beside it"},
                  {"<!DOCTYPE html", "it is a web page; name the run's folder or its JSON profiles"},
                  {"\x1f\x8b", PIPE_IT("gzip -dc")},
                  {"\x28\xb5\x2f\xfd", PIPE_IT("zstd -dc")},
                  {"\3757zXZ", PIPE_IT("xz -dc")},
                  {"BZh91AY", PIPE_IT("bzip2 -dc")},
                  {"PK\3\4", PIPE_IT("funzip")}};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (starts_with(text, others[i].signature))
            return error_set(error, -EINVAL, "%s", others[i].cause);
    return 0;
}

// In any encoding: it passes over blanks, zeros and the bytes of the marks.
static bool begins_with_brace(struct bytes text) {
    size_t at = 0;
    while (at < text.size && strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", text.data[at]))
        at++;
    return text.data[at] == '{';
}

// The bytes from `from` on are new. `*line` is where the last line began, or up to a step later.
static int check_step(struct bytes text, size_t from, size_t *line, struct error *error) {
    int result = from ? 0 : check_beginning(text.data, error);
    if (result == 0 && !encoding_of(text.data, text.size))
        result = encoding_check(text.data, text.size, from, error);
    if (result < 0 || text.size > MAX_INPUT_BYTES)
        return result < 0 ? result : refuse_size(error);
    if (memchr(text.data + from, '\n', text.size - from) || memchr(text.data + from, '\r', text.size - from))
        *line = text.size;
    if (text.size - *line <= MAX_LINE_BYTES)
        return 0;
    if (!begins_with_brace(text))
        return error_set(error, -EFBIG, "line %zu is over the limit of %d MiB",
                         encoding_line_at(text.data, *line), MAX_LINE_BYTES >> 20);
    *line = text.size;
    return 0;
}

static int read_steps(FILE *in, struct bytes *text, struct error *error) {
    int result = 0;
    for (size_t capacity = 0, line = 0, got = STEP_BYTES; got == STEP_BYTES && result == 0;) {
        if (text->size == capacity) {
            capacity += capacity && capacity < MAX_INPUT_BYTES ? capacity : STEP_BYTES;
            char *grown = realloc(text->data, capacity + 1);
            if (!grown)
                return error_from_code(error, -ENOMEM);
            text->data = grown;
        }
        got = fread(text->data + text->size, 1, STEP_BYTES, in);
        text->data[text->size += got] = '\0';
        result =
            ferror(in) ? error_set(error, -EIO, "%m") : check_step(*text, text->size - got, &line, error);
    }
    return result;
}

int input_text_read(FILE *in, struct bytes *text, struct error *error) {
    *text = (struct bytes){0};
    struct stat status;
    if (fileno(in) >= 0 && fstat(fileno(in), &status) == 0 && status.st_size > MAX_INPUT_BYTES)
        return refuse_size(error);
    struct gzip_reader unpacked;
    int result = gzip_reader_begin(&unpacked, in, error);
    if (result == 0)
        result = read_steps(unpacked.in, text, error);
    result = gzip_reader_finish(&unpacked, result, error);
    struct bytes converted = {0};
    if (result == 0)
        result = encoding_convert(text->data, text->size, &converted, error);
    if (converted.data) {
        free(text->data);
        *text = converted;
    }
    return result;
}
