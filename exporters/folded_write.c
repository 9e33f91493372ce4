#include "folded.h"
#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct line {
    char *stack;
    int64_t value;
};

// Trims the name and takes out what would end a frame or a line. Returns its new end.
static char *append_name(char *end, const char *name) {
    char *start = end;
    stpcpy(start, name + strspn(name, " "));
    end = start + text_make_printable(start);
    while (end > start && end[-1] == ' ')
        end--;
    for (char *at = start; at < end; at++)
        if (*at == ';')
            *at = ':';
    return end > start ? end : stpcpy(end, "?");
}

// flamegraph.pl takes "name 12 34" for a comparison of 12 with 34, and readers take '#' for a comment.
static void disambiguate(char *text, char *end) {
    char *digits = end;
    while (digits > text && strchr("0123456789.", digits[-1]))
        digits--;
    if (digits < end && digits > text && digits[-1] == ' ')
        digits[-1] = '_';
    if (*text == '#')
        *text = '_';
}

static char *render(struct view *view, uint32_t stack) {
    const uint32_t *frames;
    size_t depth = view_stack(view, stack, &frames);
    if (!depth)
        return strdup("[hidden frames]");
    size_t size = 1;
    for (size_t i = 0; i < depth; i++)
        size += strlen(view_name(view, frames[i])) + 2;
    char *text = malloc(size);
    char *end = text;
    for (size_t i = 0; text && i < depth; i++) {
        if (i)
            *end++ = ';';
        end = append_name(end, view_name(view, frames[i]));
    }
    if (text) {
        *end = '\0';
        disambiguate(text, end);
    }
    return text;
}

static int by_stack(const void *left, const void *right) {
    return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

static void print_lines(FILE *out, struct line *lines, size_t count) {
    qsort(lines, count, sizeof *lines, by_stack);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_stack(&lines[i], &lines[i + 1]) == 0)
            lines[i + 1].value += lines[i].value;
        else
            (void)fprintf(out, "%s %" PRId64 "\n", lines[i].stack, lines[i].value);
    }
}

int folded_write(FILE *out, const struct profile *profile, enum metric metric, enum view_kind frames) {
    struct profile_sizes sizes = profile_sizes(profile);
    struct view *view = view_new(profile, frames);
    struct line *lines = calloc(sizes.stacks, sizeof *lines);
    int result = view && lines ? 0 : -ENOMEM;
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++)
        lines[profile_sample(profile, id)->stack].value += profile_sample(profile, id)->values[metric];
    size_t count = 0;
    for (uint32_t stack = 0; stack < sizes.stacks && result == 0; stack++) {
        if (lines[stack].value <= 0)
            continue;
        lines[count] = (struct line){render(view, stack), lines[stack].value};
        result = lines[count++].stack ? 0 : -ENOMEM;
    }
    if (result == 0)
        print_lines(out, lines, count);
    for (size_t i = 0; i < count; i++)
        free(lines[i].stack);
    free(lines);
    view_free(view);
    return result;
}
