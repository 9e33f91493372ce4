#include "collector/launch/ticks/ticks.h"

const char ticks_clock_source[] = "";

uint64_t ticks_now(void) {
    return 0;
}
