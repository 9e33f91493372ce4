// One of the catalog's stacks as a list of its frames, with each insertion in its place. For the collector
// thread.
#pragma once

#include "stackmerge/model/profile.h"

enum { MAX_PATH_RANGES = 128 }; // of a thread and of the caller whose backward pass it runs

// Its frames, outermost first, and apart from them its ranges.
struct stack_path {
    uint32_t frames[MAX_STACK_DEPTH];
    uint32_t ranges[MAX_PATH_RANGES];
    size_t depth, range_count;
    bool has_insertions;
    uint32_t traffic; // its MARKER_TRAFFIC, or NO_ID
};

// All are ids in the catalog.
void stack_path_read(struct stack_path *path, uint32_t stack);
