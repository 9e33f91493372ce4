// The time, in nanoseconds.
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
// The year 2106: the limit on Unix times and on lengths of time.
#define LATEST_NS (SECOND << 32)

int64_t clock_ns(clockid_t clock);
// The CLOCK_MONOTONIC time that is `ns` from now.
struct timespec clock_deadline(int64_t ns);
