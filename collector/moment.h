// The clock of recorded time, which runs only while a recording is open and not paused. For any thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Unix time, and the same moment by the clock of recorded time.
struct moment {
    int64_t unix_ns, recorded_ns;
    uint16_t window; // of a launch at that moment
};

struct moment moment_now(void);
// When the clock last started. All zero while it stands still.
struct moment moment_listening_since(void);
bool moment_is_listening(void);
void moment_set_listening(bool listening);
