// Divides a stall among the lines that the host ran, or waited in, meanwhile. For the collector thread.
#pragma once

#include "stackmerge/timeline/idle.h"

// All zero, with `profile` set, has seen none.
struct stalls {
    struct profile *profile;
    struct table roles; // of the sampled frames
    uint32_t generation;
    size_t added_stacks;
};

// An idle's `divide`, whose context is a struct stalls.
size_t stalls_divide(void *stalls, const struct gap *gap, uint32_t stack,
                     struct stall_part parts[MAX_STALL_PARTS]);
void stalls_free(struct stalls *stalls);
