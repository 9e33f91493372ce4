// Adds the records of one file's blocks to a trace. It checks every value.
#pragma once

#include "exporters/trace/trace.h"

enum { MAX_TRACE_EVENTS = 1 << 28 };

// All zero, with `trace` and `state` set, is a file at its start.
struct trace_records {
    struct trace *trace;
    struct trace_state state;
    bool has_process; // which is then the trace's last source
    struct trace_ids {
        uint32_t *in_profile; // by the id in the file
        size_t count;
    } frames, stacks, label_sets;
    int64_t bytes_beside_events; // unpacked; at least so many
    uint64_t last_ns;
    uint32_t last_correlation_id;
};

// Returns 0, -EINVAL, -ENOMEM, or -E2BIG past MAX_TRACE_EVENTS.
int trace_records_read(struct trace_records *records, const char *block, size_t size);
void trace_records_free(struct trace_records *records);
