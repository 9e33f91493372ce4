// One piece of work on a GPU, free of CUPTI's types.
#pragma once

#include "stackmerge/model/measures.h"

#include <stddef.h>
#include <stdint.h>

struct operation {
    enum frame_kind kind; // FRAME_KERNEL, FRAME_COPY or FRAME_MEMSET
    enum activity activity;
    const char *name;        // mangled for a kernel; lasts until the next operation
    uint32_t correlation_id; // 0 in the body of a conditional node
    uint32_t device, context, stream;
    uint64_t start_ns, end_ns; // Unix time as CUPTI gave it: either may be 0, or wrong
    uint64_t bytes;
    uint64_t node;     // of a graph, or 0
    uint32_t graph;    // the id of an executable graph, or 0
    bool is_migration; // of unified memory. It has an address, and no correlation id
    uint64_t address;
    // A kernel's.
    uint32_t grid[3], block[3], registers, shared_bytes;
    int64_t grid_id;
    // For one that stands for work without records: the GPU has been busy since then. Otherwise 0.
    uint64_t busy_since_ns;
};
