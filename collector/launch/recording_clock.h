// The clock of recorded time, which runs only while a recording is open and not paused. For any thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Unix time, and the same moment by the clock of recorded time.
struct clock_reading {
    int64_t unix_ns, recorded_ns;
    uint16_t window; // of a launch at that moment
};

struct clock_reading recording_clock_now(void);
// When the clock last started. All zero while it is stopped.
struct clock_reading recording_clock_last_start(void);
bool recording_clock_is_running(void);
void recording_clock_set_running(bool running);
