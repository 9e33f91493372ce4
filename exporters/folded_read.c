#include "folded.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

// Cuts the last word off the line and reads it.
static int take_count(char *line, int64_t *count, struct error *error) {
    char *word = line + strlen(line);
    while (word > line && !strchr(BLANKS, word[-1]))
        word--;
    const char *rest = word + strspn(word, DIGITS);
    if (word == line || rest == word)
        return error_set(error, -EINVAL, "expected a stack, a space and a count");
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0");
    if (*rest)
        return error_set(error, -EINVAL, "the count \"%.40s\" is not a whole number", word);
    errno = 0;
    *count = strtoll(word, NULL, 10);
    if (errno)
        return error_set(error, -EOVERFLOW, "the count is above 2^63");
    *word = '\0';
    return 0;
}

static int read_line(struct profile *into, char *line, struct error *error) {
    if (!*line || *line == '#')
        return 0;
    struct sample sample = {.stack = ROOT_STACK};
    int result = take_count(line, &sample.values[METRIC_FOLDED], error);
    for (char *rest = line; rest && result == 0;) {
        const char *name = trim(strsep(&rest, ";"));
        if (*name)
            sample.stack = profile_push_frame(into, sample.stack, (struct frame){name, "", 0, FRAME_TEXT});
    }
    if (result < 0)
        return result;
    if (sample.stack == ROOT_STACK)
        return error_set(error, -EINVAL, "the stack has no frames");
    if (sample.stack == NO_ID)
        return error_set(error, -E2BIG, "the stack is over %d frames deep, or there are too many",
                         MAX_STACK_DEPTH);
    return error_from_profile(error, profile_add_sample(into, &sample));
}

int folded_read(struct profile *into, const char *text, size_t size, struct error *error) {
    if (memchr(text, '\0', size))
        return error_set(error, -EINVAL, "neither a JSON profile nor folded text: it holds zero bytes");
    char *copy = strndup(text, size);
    int result = error_from_profile(error, copy ? 0 : -ENOMEM);
    size_t number = 1;
    for (char *line = copy; line && *line && result == 0; number++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        result = read_line(into, trim(line), error);
        if (result < 0)
            error_set(error, result, "line %zu is not folded text: %s", number, error->text);
        line = next;
    }
    free(copy);
    return result;
}
