#include "collector/launch/recording_clock.h"

#include "base/clock.h"
#include "collector/host/steady_clock.h"
#include "collector/launch/budget/sampler.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_running;
static struct clock_reading changed; // when it last started or stopped
static int64_t changed_monotonic_ns;

static struct clock_reading now_with_lock(int64_t monotonic_ns) {
    return (struct clock_reading){
        steady_clock_ns(), changed.recorded_ns + (is_running ? monotonic_ns - changed_monotonic_ns : 0),
        sampler_weight_now().window};
}

struct clock_reading recording_clock_now(void) {
    pthread_mutex_lock(&lock);
    struct clock_reading reading = now_with_lock(clock_ns(CLOCK_MONOTONIC));
    pthread_mutex_unlock(&lock);
    return reading;
}

struct clock_reading recording_clock_last_start(void) {
    pthread_mutex_lock(&lock);
    struct clock_reading since = is_running ? changed : (struct clock_reading){0};
    pthread_mutex_unlock(&lock);
    return since;
}

bool recording_clock_is_running(void) {
    return is_running;
}

void recording_clock_set_running(bool running) {
    pthread_mutex_lock(&lock);
    int64_t monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    changed = now_with_lock(monotonic_ns);
    changed_monotonic_ns = monotonic_ns;
    is_running = running;
    pthread_mutex_unlock(&lock);
}
