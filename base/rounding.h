// From reals back to whole nanoseconds, without overflow.
#pragma once

#include <stdint.h>

// For a time that is not negative.
static inline int64_t rounded(double ns) {
    return ns < 0x1p63 ? (int64_t)(ns + 0.5) : INT64_MAX;
}

static inline int64_t part_of(int64_t ns, double share) {
    return share >= 1 ? ns : (int64_t)((double)ns * share);
}
