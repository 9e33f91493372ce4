#include "stackmerge/analysis/diff/line_match.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// A function with more lines than this keeps its numbers. A line that does something else now is still the
// same line if it lies this near to where its neighbours put it.
enum { MAX_LINES = 2048, MAX_STRAY = 2 };
#define MIN_LIKENESS 0.5F

struct side {
    struct code_line *lines;
    size_t count;
};

static void pair(struct code_line *a, struct code_line *b) {
    a->partner = b;
    b->partner = a;
}

// The one line with these traits, or NULL.
static struct code_line *only_with(struct side side, const struct traits *traits) {
    struct code_line *found = NULL;
    for (size_t i = 0; i < side.count; i++) {
        if (memcmp(&side.lines[i].traits, traits, sizeof *traits) != 0)
            continue;
        if (found)
            return NULL;
        found = &side.lines[i];
    }
    return found;
}

static float likeness(const struct traits *a, const struct traits *b) {
    int shared = 0;
    int all = 0;
    for (size_t i = 0; i < TRAIT_WORDS; i++) {
        shared += __builtin_popcountll(a->bits[i] & b->bits[i]);
        all += __builtin_popcountll(a->bits[i] | b->bits[i]);
    }
    return all ? (float)shared / (float)all : 1;
}

static int64_t shift_of(const struct code_line *from, const struct code_line *to) {
    return (int64_t)to->number - from->number;
}

// How far the nearest paired lines above and below have moved; with no such line, the function's two ends.
static void expect_shifts(struct side before, struct side after, size_t index, int64_t shifts[2]) {
    const struct code_line *above = NULL;
    const struct code_line *below = NULL;
    for (size_t i = 0; i < before.count && !below; i++)
        if (before.lines[i].partner)
            *(i < index ? &above : &below) = &before.lines[i];
    above = above ? above : below;
    below = below ? below : above;
    shifts[0] = above ? shift_of(above, above->partner) : shift_of(before.lines, after.lines);
    shifts[1] = below ? shift_of(below, below->partner)
                      : shift_of(&before.lines[before.count - 1], &after.lines[after.count - 1]);
}

// 0 for two that cannot be one line. Likeness counts most, then keeping up with the neighbours, then staying.
static float worth(const struct code_line *a, const struct code_line *b, const int64_t shifts[2]) {
    if (a->partner || b->partner)
        return 0;
    int64_t shift = shift_of(a, b);
    int64_t stray = llabs(shift - shifts[0]) < llabs(shift - shifts[1]) ? llabs(shift - shifts[0])
                                                                        : llabs(shift - shifts[1]);
    float alike = likeness(&a->traits, &b->traits);
    if (alike < MIN_LIKENESS && stray > MAX_STRAY && shift)
        return 0;
    return alike + 0.25F / (float)(1 + stray) + (shift ? 0 : 0.05F);
}

// Of the pairings that keep the lines' order, makes the one that is worth most.
static int align(struct side before, struct side after) {
    size_t width = after.count + 1;
    float *best = calloc((before.count + 1) * width, sizeof *best); // for the first i and the first j lines
    if (!best)
        return -ENOMEM;
    for (size_t i = 1; i <= before.count; i++) {
        int64_t shifts[2];
        expect_shifts(before, after, i - 1, shifts);
        for (size_t j = 1; j <= after.count; j++) {
            float *at = &best[i * width + j];
            float paired = *(at - width - 1) + worth(&before.lines[i - 1], &after.lines[j - 1], shifts);
            float apart = *(at - 1) > *(at - width) ? *(at - 1) : *(at - width);
            *at = paired > apart ? paired : apart;
        }
    }
    for (size_t i = before.count, j = after.count; i && j;) {
        const float *at = &best[i * width + j];
        if (*at == *(at - width))
            i--;
        else if (*at == *(at - 1))
            j--;
        else
            pair(&before.lines[--i], &after.lines[--j]);
    }
    free(best);
    return 0;
}

int line_match(struct code_line *before, size_t before_count, struct code_line *after, size_t after_count) {
    struct side old = {before, before_count};
    struct side new = {after, after_count};
    if (!before_count || !after_count || before_count > MAX_LINES || after_count > MAX_LINES)
        return 0;
    // A line like no other is the same line wherever it has gone.
    for (size_t i = 0; i < before_count; i++) {
        struct code_line *twin = only_with(new, &before[i].traits);
        if (twin && only_with(old, &before[i].traits))
            pair(&before[i], twin);
    }
    return align(old, new);
}
