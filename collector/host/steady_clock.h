// Unix time without steps: the system's clock as it stood at the first reading, and the time since. All times
// of a recording come from it, CUPTI's too, so that setting the system's clock changes no duration or gap.
#pragma once

#include <stdint.h>

// For any thread. It takes no lock and makes no system call.
int64_t steady_clock_ns(void);
// How far the system's clock has been set forward since, to the nearest second.
int64_t steady_clock_step_ns(void);
// Sets this clock to the system's again. Only while nothing records.
void steady_clock_catch_up(void);
