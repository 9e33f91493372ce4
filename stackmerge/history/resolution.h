// How wide buckets may be when a span of time is shown: finer in one range of it, and none across that
// range's ends.
#pragma once

#include "stackmerge/model/profile.h"

struct resolution {
    int64_t from_ns, to_ns; // Unix time, without `to_ns`; equal for no such range
    int64_t within_ns, around_ns;
};

// For about `buckets` in the span, and as many in the range.
struct resolution resolution_of(int64_t from_ns, int64_t to_ns, struct time_span span, uint32_t buckets);
bool resolution_allows(const struct resolution *resolution, struct bucket bucket);
// The widest that it allows around the bucket, which must have a time; or else the bucket itself.
struct bucket resolution_widen(const struct resolution *resolution, struct bucket bucket);
