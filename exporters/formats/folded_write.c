#include "base/string_table.h"
#include "base/text.h"
#include "exporters/formats/folded.h"
#include "exporters/report/estimate.h"
#include "stackmerge/analysis/diff/diff.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Its text is cut after each ';', into pieces that the lines share. Whole, it would be most of a save's
// memory.
struct line {
    uint32_t *pieces;           // they end in NO_ID
    int64_t values[DIFF_SIDES]; // only the first, unless it is a diff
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

// flamegraph.pl takes "name 12 34" for a comparison of 12 with 34, and many readers take '#' for a comment.
// A stack that came as folded text keeps its '#'.
static void disambiguate(char *text, char *end, bool was_folded) {
    char *digits = end;
    while (digits > text && strchr("0123456789.", digits[-1]))
        digits--;
    if (digits < end && digits > text && digits[-1] == ' ')
        digits[-1] = '_';
    if (was_folded ? folded_is_comment(text) : *text == '#')
        *text = '_';
}

// `group` may be NULL.
static char *render(struct call_tree *tree, const char *group, uint32_t node, bool was_folded) {
    const uint32_t *frames;
    size_t depth = call_tree_path(tree, node, &frames);
    size_t size = group ? strlen(group) + 2 : 1;
    for (size_t i = 0; i < depth; i++)
        size += strlen(call_tree_frame(tree, frames[i])->name) + 2;
    char *text = malloc(size);
    if (!text)
        return NULL;
    char *end = group ? append_name(text, group) : text;
    for (size_t i = 0; i < depth; i++) {
        if (end > text)
            *end++ = ';';
        end = append_name(end, call_tree_frame(tree, frames[i])->name);
    }
    *end = '\0';
    disambiguate(text, end, was_folded);
    return text;
}

// Frees the text, which may be NULL. NULL without memory.
static uint32_t *cut(struct string_table *pieces, char *text) {
    size_t count = 1;
    for (const char *at = text; at && *at; at++)
        count += *at == ';';
    uint32_t *ids = text ? malloc((count + 1) * sizeof *ids) : NULL;
    bool fits = ids != NULL;
    char *start = text;
    for (size_t i = 0; i < count && fits; i++) {
        char *end = strchrnul(start, ';') + (i + 1 < count);
        char next = *end;
        *end = '\0';
        fits = (ids[i] = string_table_intern(pieces, start)) != NO_ID;
        *(start = end) = next;
        ids[i + 1] = NO_ID;
    }
    free(text);
    if (!fits)
        free(ids);
    return fits ? ids : NULL;
}

// As their texts compare.
static int by_stack(const void *left, const void *right, void *pieces) {
    const uint32_t *a = ((const struct line *)left)->pieces;
    const uint32_t *b = ((const struct line *)right)->pieces;
    for (; *a == *b && *a != NO_ID; b++)
        a++;
    return *a == *b ? 0 : strcmp(string_table_text(pieces, *a), string_table_text(pieces, *b));
}

static void print_lines(FILE *out, const struct profile *profile, enum metric metric, struct line *lines,
                        size_t count, struct string_table *pieces, bool is_diff) {
    qsort_r(lines, count, sizeof *lines, by_stack, pieces);
    for (struct line *line = lines; line < lines + count; line++) {
        if (line + 1 < lines + count && by_stack(line, line + 1, pieces) == 0) {
            line[1].values[0] += line->values[0];
            line[1].values[1] += line->values[1];
            continue;
        }
        for (const uint32_t *piece = line->pieces; *piece != NO_ID; piece++)
            (void)fputs(string_table_text(pieces, *piece), out);
        for (size_t i = 0; i < (is_diff ? DIFF_SIDES : 1); i++)
            (void)fprintf(out, " %s", decimal_write(profile_figure(profile, metric, line->values[i])).text);
        (void)fputc('\n', out);
    }
}

static int write_lines(FILE *out, const struct profile *profile, const struct reading *reading,
                       bool is_diff) {
    struct call_tree *tree = call_tree_new(profile, reading->frames);
    struct table totals = {0};
    int result =
        tree ? call_tree_total(tree, &totals, is_diff ? DIFF_KEY : reading->group_key, false) : -ENOMEM;
    struct line *lines = calloc((size_t)totals.count + 1, sizeof *lines);
    result = lines ? result : -ENOMEM;
    struct string_table pieces;
    string_table_init(&pieces, SIZE_MAX);
    size_t count = 0;
    for (uint32_t id = 0; id < totals.count && result == 0; id++) {
        const struct call_total *total = table_row(&totals, id);
        if (total->values[reading->metric] <= 0)
            continue;
        bool grouped = reading->group_key && !is_diff;
        char *group = grouped ? call_tree_group_name(reading->group_key, total->group) : NULL;
        lines[count].pieces = cut(
            &pieces,
            grouped && !group ? NULL : render(tree, group, total->node, reading->metric == METRIC_FOLDED));
        lines[count].values[is_diff ? diff_side_of(total->group) : 0] = total->values[reading->metric];
        result = lines[count++].pieces ? 0 : -ENOMEM;
        free(group);
    }
    table_clear(&totals);
    call_tree_free(tree);
    if (result == 0)
        print_lines(out, profile, reading->metric, lines, count, &pieces, is_diff);
    for (size_t i = 0; i < count; i++)
        free(lines[i].pieces);
    string_table_clear(&pieces);
    free(lines);
    return result;
}

int folded_write(FILE *out, const struct profile *profile, const struct reading *reading) {
    int result = write_lines(out, profile, reading, false);
    double coverage = coverage_affects(reading->metric) ? profile_coverage(profile) : 1;
    // Not a comment, which flamegraph.pl complains of and other readers fail on.
    if (result == 0 && coverage < 1)
        (void)fprintf(out, "[%s] 0\n", estimate_describe(coverage, NULL).text);
    return result;
}

int folded_write_diff(FILE *out, const struct profile *both, const struct reading *reading) {
    return write_lines(out, both, reading, true);
}
