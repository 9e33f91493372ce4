#include "collector/sources/nvml/nvml_source.h"

#include "base/background_thread.h"
#include "base/clock.h"
#include "collector/host/devices.h"
#include "collector/sources/nvml/counters.h"

#include <errno.h>
#include <stdlib.h>

// Well within the time in which PCIe's totals can wrap.
#define TICK_NS (20 * MILLISECOND)
#define SLOW_PERIOD_NS (100 * MILLISECOND)
#define MAX_STOP_WAIT_NS (2 * SECOND)

// If the collector thread is held up for so long that the queue fills, later readings are lost.
enum { STACK_BYTES = 8 << 20, QUEUE_SIZE = 8192 };

struct poller {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool stopping, ended, abandoned;
    uint32_t gpu_count;
    struct device_names names[MAX_GPUS];
    struct gpu_counters gpus[MAX_GPUS];
    uint64_t added, taken;
    struct trace_reading queue[QUEUE_SIZE];
};

static struct poller *current; // it outlives its thread until it is drained

static void read_gpu(struct poller *poller, const struct nvml *nvml, uint32_t device, bool slow_ones) {
    struct gpu_counters *gpu = &poller->gpus[device];
    char *uuid = poller->names[device].uuid;
    // NVML numbers the GPUs in its own way. Each is looked for once.
    if (*uuid)
        gpu->handle = nvml_find_gpu(nvml, uuid);
    *uuid = '\0';
    gpu->device = device;
    struct trace_reading readings[TRACE_COUNTERS];
    size_t count = gpu->handle ? gpu_counters_read(gpu, nvml, slow_ones, readings) : 0;
    pthread_mutex_lock(&poller->lock);
    for (size_t i = 0; i < count && poller->added - poller->taken < QUEUE_SIZE; i++)
        poller->queue[poller->added++ % QUEUE_SIZE] = readings[i];
    pthread_mutex_unlock(&poller->lock);
}

// Returns whether to go on.
static bool rest(struct poller *poller, const struct timespec *deadline) {
    pthread_mutex_lock(&poller->lock);
    while (!poller->stopping && background_thread_wait(&poller->changed, &poller->lock, deadline))
        continue;
    bool go_on = !poller->stopping;
    pthread_mutex_unlock(&poller->lock);
    return go_on;
}

static void *poll_gpus(void *argument) {
    struct poller *poller = argument;
    struct nvml nvml;
    int64_t next_slow_ns = 0;
    bool loaded = nvml_load(&nvml);
    for (bool go_on = loaded; go_on && !devices_are_lost() && nvml_enter();) {
        struct timespec deadline = clock_deadline(TICK_NS);
        bool slow_ones = clock_ns(CLOCK_MONOTONIC) >= next_slow_ns;
        // Work is reported late, so every GPU is read until one is known to be in use.
        uint64_t in_use = devices_in_use();
        for (uint32_t device = 0; device < poller->gpu_count; device++)
            if (!in_use || in_use >> device & 1)
                read_gpu(poller, &nvml, device, slow_ones);
        nvml_leave();
        if (slow_ones)
            next_slow_ns = clock_ns(CLOCK_MONOTONIC) + SLOW_PERIOD_NS - TICK_NS;
        go_on = rest(poller, &deadline);
    }
    // If the program has closed the driver's descriptors, NVML's numbers may be its files' by now.
    if (loaded && !devices_are_lost())
        nvml_unload(&nvml);
    pthread_mutex_lock(&poller->lock);
    poller->ended = true;
    pthread_cond_broadcast(&poller->changed);
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

static int start(struct error *error) {
    if (current)
        return 0;
    struct poller *poller = calloc(1, sizeof *poller);
    if (!poller)
        return error_from_code(error, -ENOMEM);
    pthread_mutex_init(&poller->lock, NULL);
    background_thread_init_condition(&poller->changed);
    for (; poller->gpu_count < MAX_GPUS && devices_exists(poller->gpu_count); poller->gpu_count++)
        poller->names[poller->gpu_count] = devices_names(poller->gpu_count);
    int result = poller->gpu_count ? background_thread_start(&poller->thread, "cuflame-nvml", STACK_BYTES,
                                                             poll_gpus, poller, error)
                                   : error_set(error, -ENODEV, "the driver offers no GPU");
    if (result == 0)
        current = poller;
    else
        free(poller);
    return result;
}

// NVML can hang on a GPU that has failed. The thread then keeps its memory.
static void stop(void) {
    struct poller *poller = current;
    if (!poller || poller->stopping)
        return;
    struct timespec deadline = clock_deadline(MAX_STOP_WAIT_NS);
    pthread_mutex_lock(&poller->lock);
    poller->stopping = true;
    pthread_cond_broadcast(&poller->changed);
    while (!poller->ended && background_thread_wait(&poller->changed, &poller->lock, &deadline))
        continue;
    poller->abandoned = !poller->ended;
    pthread_mutex_unlock(&poller->lock);
    if (poller->abandoned)
        pthread_detach(poller->thread);
    else
        pthread_join(poller->thread, NULL);
}

static bool take(struct poller *poller, struct trace_reading *reading) {
    pthread_mutex_lock(&poller->lock);
    bool has_one = poller->taken < poller->added;
    if (has_one)
        *reading = poller->queue[poller->taken++ % QUEUE_SIZE];
    pthread_mutex_unlock(&poller->lock);
    return has_one;
}

static void drain(const struct source_sink *sink) {
    for (struct trace_reading reading; current && take(current, &reading);)
        sink->reading(&reading);
    if (!current || !current->stopping)
        return;
    if (!current->abandoned)
        free(current);
    current = NULL;
}

const struct source nvml_source = {.start = start, .stop = stop, .drain = drain};
