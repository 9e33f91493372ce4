#include "collector/host/steady_clock.h"

#include "base/clock.h"

#include <stdatomic.h>

static _Atomic int64_t boot_ns; // Unix time; 0 until the first reading

// Reads both clocks a few times, and keeps the pair that lies closest together.
static int64_t read_boot_ns(void) {
    int64_t best_ns = 0;
    int64_t shortest_ns = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        int64_t before_ns = clock_ns(CLOCK_BOOTTIME);
        int64_t unix_ns = clock_ns(CLOCK_REALTIME);
        int64_t took_ns = clock_ns(CLOCK_BOOTTIME) - before_ns;
        if (took_ns < shortest_ns) {
            shortest_ns = took_ns;
            best_ns = unix_ns - before_ns - took_ns / 2;
        }
    }
    return best_ns;
}

static int64_t known_boot_ns(void) {
    int64_t known_ns = atomic_load_explicit(&boot_ns, memory_order_relaxed);
    if (known_ns)
        return known_ns;
    int64_t read_ns = read_boot_ns();
    return atomic_compare_exchange_strong(&boot_ns, &known_ns, read_ns) ? read_ns : known_ns;
}

int64_t steady_clock_ns(void) {
    return known_boot_ns() + clock_ns(CLOCK_BOOTTIME);
}

int64_t steady_clock_step_ns(void) {
    int64_t step_ns = read_boot_ns() - known_boot_ns();
    return (step_ns + (step_ns < 0 ? -SECOND : SECOND) / 2) / SECOND * SECOND;
}

void steady_clock_catch_up(void) {
    if (steady_clock_step_ns())
        atomic_store(&boot_ns, read_boot_ns());
}
