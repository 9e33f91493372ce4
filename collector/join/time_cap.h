// Keeps estimates to what is possible: neither a thread's calls nor a stream's work can take longer than the
// recording has lasted.
#pragma once

#include "stackmerge/model/profile.h"

// All zero, but for the first.
struct time_cap {
    int64_t start_ns; // of the recording
    struct table lanes;
};

// Counts the span `weight` times for that thread or stream, or as often as fits, and returns how often. That
// is at least once, unless `weight` is 0.
int64_t time_cap_weight(struct time_cap *cap, uint64_t lane, struct time_span span, int64_t weight);
void time_cap_free(struct time_cap *cap);
