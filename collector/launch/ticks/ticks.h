// The processor's counter. One file for each architecture.
#pragma once

#include <stdint.h>

// The name of the kernel's clock source that reads the same counter.
extern const char ticks_clock_source[];

// 0 if there is none.
uint64_t ticks_now(void);
