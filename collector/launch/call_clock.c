#include "collector/launch/call_clock.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "collector/host/steady_clock.h"
#include "collector/launch/ticks/ticks.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define KERNELS_CLOCK "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define MIN_CALIBRATION_NS (50 * MILLISECOND)

enum {
    RATE_BITS = 32,
    MAX_READING_TICKS = 1000, // a slower reading of the system's clock was interrupted
};

static _Atomic uint64_t rate; // nanoseconds a tick, shifted by RATE_BITS; 0 until it is known
static _Atomic uint64_t ticks_a_millisecond;

// Returns whether the two belong together.
static bool read_both(int64_t (*clock)(void), int64_t *ns, uint64_t *ticks) {
    uint64_t before = ticks_now();
    *ns = clock();
    *ticks = ticks_now();
    return before && *ticks - before < MAX_READING_TICKS;
}

int64_t call_clock_now(struct call_clock *clock) {
    uint64_t passed = ticks_now() - clock->ticks;
    if (passed < clock->lasts_ticks)
        return clock->unix_ns + (int64_t)(passed * clock->rate >> RATE_BITS);
    bool agree = read_both(steady_clock_ns, &clock->unix_ns, &clock->ticks);
    clock->lasts_ticks = agree ? atomic_load_explicit(&ticks_a_millisecond, memory_order_acquire) : 0;
    clock->rate = atomic_load_explicit(&rate, memory_order_relaxed);
    return clock->unix_ns;
}

static bool kernel_trusts_counter(void) {
    char name[32] = "";
    int descriptor = open(KERNELS_CLOCK, O_RDONLY | O_CLOEXEC);
    bool was_read = descriptor >= 0 && read(descriptor, name, sizeof name - 1) > 0;
    if (descriptor >= 0)
        close(descriptor);
    name[strcspn(name, "\n")] = '\0';
    return was_read && strcmp(name, ticks_clock_source) == 0;
}

static void ask_kernel(void *trusted) {
    *(bool *)trusted = kernel_trusts_counter();
}

static int64_t monotonic_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

void call_clock_calibrate(void) {
    static bool asked;
    static bool trusted;
    static int64_t last_ns;
    static uint64_t last_ticks;
    if (!asked)
        file_thread_run(ask_kernel, &trusted);
    asked = true;
    int64_t ns;
    uint64_t ticks;
    if (!trusted || !read_both(monotonic_ns, &ns, &ticks) || ns - last_ns < MIN_CALIBRATION_NS)
        return;
    if (last_ns && ticks > last_ticks) {
        double tick_ns = (double)(ns - last_ns) / (double)(ticks - last_ticks);
        atomic_store(&rate, (uint64_t)(tick_ns * (double)(UINT64_C(1) << RATE_BITS)));
        atomic_store(&ticks_a_millisecond, (uint64_t)((double)MILLISECOND / tick_ns));
    }
    last_ns = ns;
    last_ticks = ticks;
}
