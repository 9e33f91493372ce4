// Busy time: the union of one GPU's operations, which arrive late, overlapping and in any order.
// Intervals wait here until the caller knows that no earlier one is still to come.
#pragma once

#include "profile.h"

struct busy_interval {
    int64_t start_ns, end_ns;
};

// All zero, with the first three fields set, is a sweep that has seen nothing.
struct busy_sweep {
    struct profile *profile; // gets the series, and LOSS_LATE
    uint32_t labels;
    int64_t origin_ns; // when the process began to record
    struct busy_interval *pending;
    size_t count, capacity;
    int64_t swept_ns; // the end of the last interval that went into the profile
};

// At most this many separate intervals wait. Past that the oldest are swept whatever the watermark.
enum { BUSY_MAX_PENDING = 1 << 19 };

void busy_sweep_add(struct busy_sweep *sweep, int64_t start_ns, int64_t end_ns);
// Adds the busy time before `watermark_ns` to the profile.
void busy_sweep_advance(struct busy_sweep *sweep, int64_t watermark_ns);
void busy_sweep_free(struct busy_sweep *sweep);
