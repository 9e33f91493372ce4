// A profile with as much detail in time as a page can carry. Every stack and total stays.
#pragma once

#include "stackmerge/model/profile.h"

struct downsample_shape {
    uint32_t max_samples; // it has more only if even a few buckets cannot do with these
    // This range gets finer buckets than the rest, and none that reaches across its ends, unless the profile
    // has it already. Unix time, without `to_ns`; equal for no such range.
    int64_t from_ns, to_ns;
    const char *const *dropped_keys; // labels that are left out; it ends in NULL, or is NULL
};

// The caller frees it. NULL without memory.
struct profile *downsample_new(const struct profile *profile, const struct downsample_shape *shape);
