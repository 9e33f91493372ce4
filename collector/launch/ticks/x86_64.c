#include "collector/launch/ticks/ticks.h"

const char ticks_clock_source[] = "tsc";

uint64_t ticks_now(void) {
    return __builtin_ia32_rdtsc();
}
