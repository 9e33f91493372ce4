// Gathers a trace's records into blocks, and appends those to the file while it has room.
#pragma once

#include "base/error.h"
#include "base/protobuf.h"
#include "exporters/trace/format.h"

struct trace_blocks {
    char *path;
    struct trace_state state;
    struct message block;
    // The events that the file does not have yet, and when they ended.
    int64_t unwritten, first_ns, last_ns;
    int failure; // why it stopped
    struct error why;
};

// Returns 0 or -ENOMEM; call trace_blocks_free after either.
int trace_blocks_init(struct trace_blocks *blocks, const char *path, int64_t limit);
void trace_blocks_free(struct trace_blocks *blocks);
// These empty `record` for the next.
void trace_blocks_add(struct trace_blocks *blocks, enum trace_record kind, struct message *record);
void trace_blocks_add_event(struct trace_blocks *blocks, struct message *record, int64_t end_ns);
// Writes the block so far, and the state. Returns 0, or once it has stopped, why.
int trace_blocks_save(struct trace_blocks *blocks, struct error *error);
