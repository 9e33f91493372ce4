#include "base/hash.h"
#include "base/prefix.h"
#include "base/utf8.h"
#include "exporters/formats/folded.h"
#include "stackmerge/model/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BLANKS " \t"
#define NO_STACK "[no stack]"
#define LINE_ENDS "\r\n"
#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\u00a0"

enum { MAX_QUOTED_BYTES = 40 };

struct reader {
    struct profile *into;
    size_t stacks, stacks_ending_in_numbers;
    // A diff has each stack once, and the same blank before both counts. The table has the stacks' hashes.
    struct table diff_stacks;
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
            *stack = profile_push_frame(into, *stack, (struct frame){name, "", .kind = FRAME_TEXT});
    }
    if (*stack == ROOT_STACK)
        return error_set(error, -EINVAL, "the stack has no frames");
    return *stack == NO_ID ? error_set(error, -E2BIG, "there are too many different names or stacks") : 0;
}

bool folded_is_comment(const char *stack) {
    if (*stack != '#')
        return false;
    const char *rest = stack + strspn(stack, "#");
    return strchr(BLANKS, *rest) || (!strchr(rest, ';') && strchr(":=", rest[strlen(rest) - 1]));
}

static void look_for_two_counts(struct reader *reader, char *stack, char blank_before_count) {
    char *word = last_word(stack);
    if (!is_number(word, &(struct decimal){0}) || word == stack)
        return;
    if (++reader->stacks_ending_in_numbers == reader->stacks && word[-1] == blank_before_count)
        table_intern(&reader->diff_stacks, &(uint64_t){hash_bytes(0, stack, (size_t)(word - stack))});
}

static int read_line(struct reader *reader, char *line) {
    char *text = trim(line);
    if (!*text)
        return 0;
    bool is_indented = text > line && strchr(BLANKS, text[-1]);
    char *word = last_word(text);
    struct decimal count;
    int result = read_count(word, &count, reader->error);
    if (*text == '#' && (is_indented || result < 0))
        return 0;
    if (result < 0)
        return result;
    // py-spy writes a space and a count for the samples in which no Python frame was running.
    if (word == text && !is_indented)
        return error_set(reader->error, -EINVAL, "expected a stack and a space before the count");
    char blank = word[-1];
    *word = '\0';
    text = trim(text);
    if (folded_is_comment(text))
        return 0;
    reader->stacks++;
    look_for_two_counts(reader, text - is_indented, blank);
    struct sparse_value value = {METRIC_FOLDED, MIN(decimal_places(count), MAX_DECIMAL_PLACES) + 1, -1};
    while (value.value < 0 && value.places > 0) // with as many places as fit
        value.value = decimal_times((struct decimal){count.digits, count.exponent + --value.places}, 1);
    struct sample sample = {.stack = ROOT_STACK, .sparse = &value, .sparse_count = 1};
    result = read_stack(reader->into, *text ? text : (char[]){NO_STACK}, &sample.stack, reader->error);
    return result < 0
               ? result
               : error_from_code(reader->error,
                                 value.value < 0 ? -EOVERFLOW : profile_add_sample(reader->into, &sample));
}

static char *skip_line_end(char *end) {
    return end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
}

// With --subprocesses, py-spy begins each stack with: process PID:"COMMAND LINE"
static bool begins_with_process(const char *line) {
    line += starts_with(line, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    if (!starts_with(line, "process "))
        return false;
    const char *pid = line + strlen("process ");
    return strspn(pid, DIGITS) && starts_with(pid + strspn(pid, DIGITS), ":\"");
}

// Whether the line ends such a stack: the command's closing quote, any frames "f (file.py:1)", and a count.
static bool ends_process_stack(const char *line, const char *end) {
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    const char *count_end = end;
    while (end > line && strchr(DIGITS, end[-1]))
        end--;
    const char *count = end;
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    return line < end && end < count && count < count_end &&
           (end[-1] == '"' || (end[-1] == ')' && memmem(line, (size_t)(end - line), "\";", 2)));
}

// The end of the first line, unless a command line in it has line breaks, as that of `python -c` may.
static char *find_record_end(char *record) {
    for (char *line = record; *line && begins_with_process(line) == (line == record);) {
        char *end = line + strcspn(line, LINE_ENDS);
        if (ends_process_stack(line, end))
            return end;
        line = skip_line_end(end);
    }
    return record + strcspn(record, LINE_ENDS);
}

// Puts a space for each line break, and returns how many lines there were.
static size_t join_lines(char *text) {
    size_t lines = 1;
    char *out = text;
    for (char *at = text; *at; out++) {
        bool is_break = strchr(LINE_ENDS, *at);
        char *next = is_break ? skip_line_end(at) : at + 1;
        *out = (char)(is_break ? ' ' : *at);
        lines += is_break;
        at = next;
    }
    *out = '\0';
    return lines;
}

static int read_records(struct reader *reader, char *text) {
    struct error *error = reader->error;
    size_t first = 0;
    for (size_t number = 1; *text;) {
        char *record = text;
        char *end = find_record_end(record);
        text = skip_line_end(end);
        *end = '\0';
        size_t lines = strpbrk(record, LINE_ENDS) ? join_lines(record) : 1;
        int result = read_line(reader, record);
        if (result < 0)
            return error_set(error, result, "line %zu%s: %s", number,
                             result == -EINVAL ? " is not folded text" : "", error->text);
        first = first || !reader->stacks ? first : number;
        number += lines;
    }
    if (!reader->stacks || reader->stacks_ending_in_numbers < reader->stacks)
        return 0;
    if (reader->diff_stacks.count == reader->stacks)
        return error_set(
            error, -EINVAL,
            "line %zu and all after it end in two counts, so it is a two-column diff; name the "
            "two runs themselves. If the first number is part of a name, put a tab before the count",
            first);
    return error_set(
        error, FOLDED_IS_AMBIGUOUS,
        "from line %zu on, every line ends in two numbers; the last is read as the count, and the "
        "other as part of the name",
        first);
}

int folded_read(struct profile *into, char *text, struct error *error) {
    struct reader reader = {.into = into, .error = error};
    table_init(&reader.diff_stacks, sizeof(uint64_t), sizeof(uint64_t), NO_ID);
    profile_intern_measure(into, MEASURE_METRIC, metric_infos[METRIC_FOLDED]);
    int result = read_records(&reader, text);
    table_clear(&reader.diff_stacks);
    return result;
}
