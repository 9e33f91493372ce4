// Joins each operation to the stack that launched it, and counts it in the profile: in exactly one sample,
// or in one loss counter. The same for the events of the program's threads. For the collector thread.
#pragma once

#include "collector/join/gpus.h"
#include "collector/join/graph_nodes.h"
#include "collector/join/tracer.h"
#include "collector/sources/operation.h"
#include "collector/stacks/catalog.h"

struct join;

// What is known of an operation's launch, and when its record came.
struct arrival {
    enum correlation_result found;
    struct launch launch;
    struct node_origin origin; // without a stack unless it is of a graph
    int64_t now_ns, monotonic_ns;
};

// These must outlive it; `tracer` may be NULL. `start_ns` is the Unix time at which recording began. NULL
// without memory.
struct join *join_new(struct profile *profile, struct gpus *gpus, struct tracer *tracer, int64_t start_ns,
                      bool reads_counters);
void join_free(struct join *join);
void join_operation(struct join *join, const struct operation *operation, const struct arrival *arrival);
// Counts what has waited long enough for more records: copies' calls, products' operations, and counters.
// With a watermark of INT64_MAX that is all. It also brings memory up to date. Returns whether a figure
// changed.
bool join_settle(struct join *join, int64_t watermark_ns);
// For any event but those of graph nodes, products and marked launches. Returns whether it says that the
// program has run out of memory.
bool join_event(struct join *join, const struct event *event);
// On all GPUs.
int64_t join_used_bytes(const struct join *join);
// CUDA had started before the recording did, so some memory may be unknown.
void join_note_late_start(struct join *join);
// The process exits with status 0.
void join_note_success(struct join *join);
