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

// By halving, since the library links nothing but libc.
static inline int64_t square_root(double square) {
    int64_t root = 0;
    for (int64_t step = INT64_C(1) << 61; step; step /= 2)
        root += (double)(root + step) * (double)(root + step) <= square ? step : 0;
    return root;
}
