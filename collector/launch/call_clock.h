// Unix time for the launching thread. Around a launch clock_gettime takes some 60 ns, and the processor's
// counter half of that. So the system's clock is read once a millisecond, and the counter in between. Where
// the kernel does not trust that counter, neither does this.
#pragma once

#include <stdint.h>

// One thread's. All zero to begin with.
struct call_clock {
    uint64_t ticks, lasts_ticks;
    int64_t unix_ns;
    uint64_t rate;
};

int64_t call_clock_now(struct call_clock *clock);
// Measures the counter's rate since the last call. For the collector thread, in each round.
void call_clock_calibrate(void);
