#include "base/clock.h"

int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

struct timespec clock_deadline(int64_t ns) {
    int64_t then = clock_ns(CLOCK_MONOTONIC) + ns;
    return (struct timespec){then / SECOND, then % SECOND};
}
