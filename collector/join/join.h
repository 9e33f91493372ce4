// Joins each operation to the stack that launched it, and counts it in the profile: in exactly one sample,
// or in one loss counter. The same for the events of the program's threads. For the collector thread.
#pragma once

#include "collector/join/gpus.h"
#include "collector/join/tracer.h"
#include "collector/sources/operation.h"
#include "collector/stacks/catalog.h"

struct join;

// What is known of an operation's launch, and when its record came.
struct arrival {
    enum correlation_result found;
    struct launch launch;
    int64_t now_ns, monotonic_ns;
};

// These must outlive it; `tracer` may be NULL. `start_ns` is the Unix time at which recording began. NULL
// without memory.
struct join *join_new(struct profile *profile, struct gpus *gpus, struct tracer *tracer, int64_t start_ns);
void join_free(struct join *join);
void join_operation(struct join *join, const struct operation *operation, const struct arrival *arrival);
// Counts the calls of copies that have waited too long for their records, or all.
void join_count_waiting_calls(struct join *join, bool all);
// For any event but those of graph nodes and marked launches.
void join_event(struct join *join, const struct event *event);
