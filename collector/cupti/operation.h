// One piece of work on a GPU, free of CUPTI's types.
#pragma once

#include "vocabulary.h"

#include <stddef.h>
#include <stdint.h>

struct operation {
    enum frame_kind kind; // FRAME_KERNEL, FRAME_COPY or FRAME_MEMSET
    enum activity activity;
    const char *name; // mangled for a kernel; lasts until the next operation
    uint32_t correlation_id, device, stream;
    uint64_t start_ns, end_ns; // Unix time as CUPTI gave it: either may be 0, or wrong
    uint64_t bytes;
    uint64_t node; // of a graph, or 0
    bool from_graph;
    bool is_migration; // of unified memory. It has an address, and no correlation id
    uint64_t address;
    // A kernel's.
    uint32_t grid[3], block[3], registers, shared_bytes;
};

// Calls `visit` for each operation in a buffer of CUPTI's records.
void operations_read(uint8_t *records, size_t size, void (*visit)(void *, const struct operation *),
                     void *context);
