#include "folded.h"
#include "folded_counts.h"
#include "prefix.h"
#include "utf8.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define NO_STACK "[no stack]"
#define NO_BREAK_SPACE "\u00a0"

enum { MAX_QUOTED_BYTES = 40 };

struct reader {
    struct profile *into;
    size_t stacks, stacks_ending_in_numbers;
    struct error *error;
};

// Files that were joined with `cat` have their byte order marks in the middle.
static char *trim(char *text) {
    for (text += strspn(text, BLANKS); starts_with(text, UTF8_MARK); text += strspn(text, BLANKS))
        text += strlen(UTF8_MARK);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static char *last_word(char *text) {
    char *word = text + strlen(text);
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

static bool is_number(const char *word, struct decimal *number) {
    const char *rest = decimal_read(word, number);
    return rest && !*rest;
}

// Short enough for a message, and from the start of a character.
static const char *end_of(const char *word) {
    size_t length = strlen(word);
    word += length > MAX_QUOTED_BYTES ? length - MAX_QUOTED_BYTES : 0;
    while ((*word & 0xc0) == 0x80)
        word++;
    return word;
}

static int read_count(const char *word, struct decimal *count, struct error *error) {
    if (is_number(word, count))
        return decimal_times(*count, 1) < 0 ? error_set(error, -EOVERFLOW, "the count is above 2^63") : 0;
    if (*word == '-' && is_number(word + 1, count))
        return error_set(error, -EINVAL, "the count %.40s is negative", word);
    if (strchr(word, ',') && !word[strspn(word, "0123456789.,")])
        return error_set(error, -EINVAL,
                         "the comma in %.40s could mark thousands or a fraction; write such as 1234.5", word);
    const char *space = strstr(end_of(word), NO_BREAK_SPACE);
    return error_set(error, -EINVAL, "expected a stack, a space and a count, but it ends in \"%s\"%s",
                     end_of(word), space ? ", which has a no-break space" : "");
}

static int read_stack(struct profile *into, char *text, uint32_t *stack, struct error *error) {
    for (char *rest = text; rest && *stack != NO_ID;) {
        const char *name = trim(strsep(&rest, ";"));
        if (*name && profile_stack(into, *stack)->depth == MAX_STACK_DEPTH)
            return error_set(error, -E2BIG, "the stack is over %d frames deep", MAX_STACK_DEPTH);
        if (*name)
            *stack = profile_push_frame(into, *stack, (struct frame){name, "", 0, FRAME_TEXT});
    }
    if (*stack == ROOT_STACK)
        return error_set(error, -EINVAL, "the stack has no frames");
    return *stack == NO_ID ? error_set(error, -E2BIG, "there are too many different names or stacks") : 0;
}

static int read_line(struct reader *reader, char *line) {
    char *text = trim(line);
    if (!*text || *text == '#')
        return 0;
    char *word = last_word(text);
    struct decimal count;
    int result = read_count(word, &count, reader->error);
    if (result < 0)
        return result;
    // py-spy writes a space and a count for the samples in which no Python frame was running.
    if (word == text && (text == line || !strchr(BLANKS, text[-1])))
        return error_set(reader->error, -EINVAL, "expected a stack and a space before the count");
    *word = '\0';
    text = trim(text);
    word = last_word(text);
    reader->stacks++;
    reader->stacks_ending_in_numbers += word > text && is_number(word, &(struct decimal){0});
    struct sample sample = {.stack = ROOT_STACK};
    result = read_stack(reader->into, *text ? text : (char[]){NO_STACK}, &sample.stack, reader->error);
    return result < 0 ? result
                      : error_from_profile(reader->error, folded_counts_add(reader->into, sample, count));
}

int folded_read(struct profile *into, char *text, struct error *error) {
    struct reader reader = {.into = into, .error = error};
    folded_counts_begin(into);
    size_t first = 0;
    for (size_t number = 1; *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        int result = read_line(&reader, line);
        if (result < 0)
            return error_set(error, result, "line %zu%s: %s", number,
                             result == -EINVAL ? " is not folded text" : "", error->text);
        first = first || !reader.stacks ? first : number;
    }
    if (reader.stacks && reader.stacks_ending_in_numbers == reader.stacks)
        return error_set(
            error, FOLDED_IS_AMBIGUOUS,
            "from line %zu on, every line ends in two numbers, as a diff's do; the last is read as "
            "the count, and the other as part of the name",
            first);
    return 0;
}
