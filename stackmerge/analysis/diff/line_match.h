// Pairs the lines of one function before and after an edit.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TRAIT_WORDS = 8 };

// What a line calls and launches, as a bit for each name.
struct traits {
    uint64_t bits[TRAIT_WORDS];
};

struct code_line {
    struct traits traits;
    uint32_t number;
    struct code_line *partner;
};

// Both are in the order of their numbers. Sets `partner` in those that pair. Returns 0 or -ENOMEM.
int line_match(struct code_line *before, size_t before_count, struct code_line *after, size_t after_count);
