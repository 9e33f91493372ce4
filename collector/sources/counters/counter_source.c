#include "collector/sources/counters/counter_source.h"

#include "base/background_thread.h"
#include "base/random.h"
#include "collector/host/devices.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define BURST_NS (12 * MILLISECOND)
// The join needs the time to get a burst's last records.
#define MIN_REST_NS SECOND
#define RETRY_NS (10 * SECOND)
#define MAX_STOP_WAIT_NS (2 * SECOND)

// Decoding costs several times a burst's length. The thread rests so many times as long as it worked.
enum { REST_FACTOR = 30, MAX_FAILURES = 5, STACK_BYTES = 8 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static _Atomic pid_t owner;
static atomic_bool is_exiting;
static bool is_running, is_stopping, has_given_up, has_news;
static struct burst latest, drained; // the second is the collector thread's
static void *_Atomic cupti_library;

void counter_source_use(void *cupti) {
    cupti_library = cupti;
}

// Returns whether to go on.
static bool rest(int64_t ns) {
    struct timespec deadline = clock_deadline(ns);
    pthread_mutex_lock(&lock);
    while (!is_stopping && background_thread_wait(&changed, &lock, &deadline))
        continue;
    bool goes_on = !is_stopping;
    pthread_mutex_unlock(&lock);
    return goes_on && !devices_are_lost();
}

static void stop(void) {
    if (owner != getpid())
        return;
    struct timespec deadline = clock_deadline(MAX_STOP_WAIT_NS);
    pthread_mutex_lock(&lock);
    is_stopping = is_running;
    pthread_cond_broadcast(&changed);
    while (is_running && background_thread_wait(&changed, &lock, &deadline))
        continue;
    pthread_mutex_unlock(&lock);
}

static void stop_for_good(void) {
    is_exiting = true;
    stop();
}

// At exit, the destructors of what CUPTI has made since our handler was set would run before that, under this
// thread's feet. So each of its first steps is followed by a newer handler.
static void stop_before_destructors(void) {
    enum { FIRST_STEPS = 9 };
    static int steps;
    if (steps < FIRST_STEPS && atexit(stop_for_good) == 0)
        steps++;
}

static void publish(const struct burst *burst) {
    pthread_mutex_lock(&lock);
    latest = *burst;
    has_news = true;
    pthread_mutex_unlock(&lock);
}

// CUPTI may tell these times by the system's clock, which may have been set. Returns whether they make sense.
static bool place_in_time(struct burst *burst) {
    struct counter_sample *samples = burst->samples;
    int64_t shift_ns =
        burst->count && llabs(samples->start_ns - burst->start_ns) > SECOND / 2 ? steady_clock_step_ns() : 0;
    int64_t last_ns = burst->start_ns - MILLISECOND;
    for (struct counter_sample *sample = samples; sample < samples + burst->count; sample++) {
        sample->start_ns -= shift_ns;
        sample->end_ns -= shift_ns;
        if (sample->start_ns < last_ns || sample->end_ns < sample->start_ns || !(sample->tensor_ns >= 0) ||
            !(sample->dram_bytes >= 0))
            return false;
        last_ns = sample->start_ns;
    }
    return burst->count && last_ns < burst->end_ns + MILLISECOND;
}

static int take_burst(struct pm_sampler *sampler, struct burst *burst, struct error *error) {
    static uint64_t taken;
    *burst = (struct burst){++taken, burst->device, steady_clock_ns(), .end_ns = INT64_MAX};
    publish(burst);
    int result = pm_sampler_start(sampler, error);
    if (result == 0) {
        rest(BURST_NS);
        result = pm_sampler_stop(sampler, error);
    }
    burst->end_ns = steady_clock_ns();
    publish(burst);
    result = result < 0 ? result : pm_sampler_read(sampler, burst->samples, error);
    burst->count = (size_t)MAX(result, 0);
    if (result >= 0 && !place_in_time(burst)) {
        burst->count = 0;
        result = error_set(error, -EOVERFLOW, "CUPTI gave no samples, or samples of another time");
    }
    burst->is_read = true;
    publish(burst);
    return MIN(result, 0);
}

static uint32_t next_device(uint32_t device) {
    uint64_t in_use = devices_in_use();
    uint64_t later = device + 1 < MAX_GPUS ? in_use >> (device + 1) << (device + 1) : 0;
    return (uint32_t)__builtin_ctzll(later ? later : in_use);
}

// Returns how long to rest, or a negative errno for good.
static int64_t take_turn(struct pm_sampler *sampler, struct burst *burst) {
    static int failures; // in a row
    static bool has_warned;
    struct error error;
    burst->device = next_device(burst->device);
    int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int result = pm_sampler_open(sampler, burst->device, &error);
    stop_before_destructors();
    if (!burst->number) // the first opening is no measure of the rest
        began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (result == 0 && rest(0))
        result = take_burst(sampler, burst, &error);
    stop_before_destructors();
    failures = result == -EOVERFLOW ? failures + 1 : 0;
    bool may_pass = result == -EOVERFLOW && failures < MAX_FAILURES;
    if (result < 0 && !may_pass && !has_warned) {
        has_warned = true;
        warn_user("recording without hardware counters: %s", error.text);
    }
    if (result < 0 && result != -EOVERFLOW)
        return result == -EBUSY ? RETRY_NS : result;
    return MAX((clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * REST_FACTOR, MIN_REST_NS);
}

static void *sample_gpus(__attribute__((unused)) void *unused) {
    static struct burst burst;
    devices_allow_during_capture();
    struct pm_sampler *sampler = pm_sampler_new(cupti_library);
    stop_before_destructors();
    int64_t rest_ns = 0;
    // Bursts must not keep to the beat of the job's steps.
    while (sampler && rest_ns >= 0 && rest(rest_ns + (int64_t)(random_bits() % (uint64_t)(rest_ns / 4 + 1))))
        rest_ns = devices_in_use() ? take_turn(sampler, &burst) : BURST_NS;
    if (!devices_are_lost())
        pm_sampler_free(sampler);
    pthread_mutex_lock(&lock);
    has_given_up = rest_ns < 0 || !sampler;
    is_running = is_stopping = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static int start(struct error *error) {
    if (owner && owner != getpid())
        return 0;
    if (!owner)
        background_thread_init_condition(&changed);
    owner = getpid();
    pthread_mutex_lock(&lock);
    pthread_t thread;
    int result = 0;
    if (!is_running && !has_given_up && !is_exiting) {
        result = background_thread_start(&thread, "cuflame-counter", STACK_BYTES, sample_gpus, NULL, error);
        is_running = result == 0;
        if (is_running)
            pthread_detach(thread);
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static void drain(__attribute__((unused)) const struct source_sink *sink) {
    if (!owner || owner != getpid())
        return;
    pthread_mutex_lock(&lock);
    if (has_news)
        drained = latest;
    has_news = false;
    pthread_mutex_unlock(&lock);
}

const struct burst *counter_source_burst(void) {
    return &drained;
}

const struct source counter_source = {.start = start, .stop = stop, .drain = drain};
