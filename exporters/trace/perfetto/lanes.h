// Perfetto's slices on one track must nest. NVTX ranges with a start and an end need not, and a graph's nodes
// may run at once on one stream. So each thread and each stream has as many lanes as it needs.
#pragma once

#include "exporters/trace/trace.h"

struct lane {
    // The key. A thread's lanes have a device and a stream of NO_ID, and a stream's a thread of NO_ID.
    uint32_t source, thread, device, stream, number;
    uint32_t innermost, depth; // of the events that are open
    uint32_t count, next;      // in lane 0: how many there are, and which of the far ones to try
};

struct lanes {
    const struct trace *trace;
    struct table table;
    uint32_t *enclosing; // by event
};

// Returns 0 or -ENOMEM; call lanes_free after either.
int lanes_init(struct lanes *lanes, const struct trace *trace);
void lanes_free(struct lanes *lanes);
// Give it events in their order. Returns the lane's row, which counts up from 0, or NO_ID without memory.
uint32_t lanes_place(struct lanes *lanes, uint32_t event);
