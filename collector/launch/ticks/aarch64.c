#include "collector/launch/ticks/ticks.h"

const char ticks_clock_source[] = "arch_sys_counter";

// Linux lets any process read it. Without the barrier, the processor may do so well before its turn.
uint64_t ticks_now(void) {
    uint64_t ticks;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
