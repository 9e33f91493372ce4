// Joins each operation to the stack that launched it, and counts it in the profile: in exactly one sample,
// or in one loss counter. For the collector thread.
#pragma once

#include "correlation.h"
#include "cupti/operation.h"
#include "settings.h"
#include "stacks/catalog.h"

struct join;

// What is known of an operation's launch, and when its record came.
struct arrival {
    enum correlation_result found;
    struct launch_site site;
    int64_t now_ns, monotonic_ns;
};

// Both arguments must outlive it. `start_ns` is the Unix time at which recording began. NULL without memory.
struct join *join_new(struct profile *profile, const struct settings *settings, int64_t start_ns);
void join_free(struct join *join);
// Asks the driver for the GPUs' names now, since at exit it may no longer answer.
void join_meet_gpus(struct join *join);
void join_operation(struct join *join, const struct operation *operation, const struct arrival *arrival);
// Counts busy time up to the watermark, before which no more work is expected. Returns whether it counted
// any.
bool join_sweep(struct join *join, int64_t watermark_ns);
