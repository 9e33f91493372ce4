#include "sampler.h"

#include "clock.h"
#include "counters.h"
#include "cupti/subscription.h"
#include "own_thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// Well within the time in which PCIe's totals can wrap.
#define TICK_NS (20 * MILLISECOND)
#define SLOW_PERIOD_NS (100 * MILLISECOND)
#define MAX_STOP_WAIT_NS (2 * SECOND)

// If the collector thread is held up for so long that the queue fills, later readings are lost.
enum { STACK_BYTES = 8 << 20, QUEUE_SIZE = 8192 };

struct sampler {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t news;
    bool stopping, ended, abandoned;
    _Atomic uint64_t in_use; // a bit for each GPU
    uint32_t gpu_count;
    struct device_names names[MAX_SAMPLED_GPUS];
    struct gpu_counters gpus[MAX_SAMPLED_GPUS];
    uint64_t added, taken;
    struct trace_reading queue[QUEUE_SIZE];
};

static void read_gpu(struct sampler *sampler, const struct nvml *nvml, uint32_t device, bool slow_ones) {
    struct gpu_counters *gpu = &sampler->gpus[device];
    char *uuid = sampler->names[device].uuid;
    // NVML numbers the GPUs in its own way. Each is looked for once.
    if (*uuid)
        gpu->handle = nvml_find_gpu(nvml, uuid);
    *uuid = '\0';
    gpu->device = device;
    struct trace_reading readings[TRACE_COUNTERS];
    size_t count = gpu->handle ? gpu_counters_read(gpu, nvml, slow_ones, readings) : 0;
    pthread_mutex_lock(&sampler->lock);
    for (size_t i = 0; i < count && sampler->added - sampler->taken < QUEUE_SIZE; i++)
        sampler->queue[sampler->added++ % QUEUE_SIZE] = readings[i];
    pthread_mutex_unlock(&sampler->lock);
}

// Returns whether to go on.
static bool rest(struct sampler *sampler, const struct timespec *deadline) {
    pthread_mutex_lock(&sampler->lock);
    while (!sampler->stopping && own_thread_wait(&sampler->news, &sampler->lock, deadline))
        continue;
    bool go_on = !sampler->stopping;
    pthread_mutex_unlock(&sampler->lock);
    return go_on;
}

static void *sample(void *argument) {
    struct sampler *sampler = argument;
    struct nvml nvml;
    int64_t next_slow_ns = 0;
    bool loaded = nvml_load(&nvml);
    for (bool go_on = loaded; go_on && !subscription_has_died() && nvml_enter();) {
        struct timespec deadline = clock_deadline(TICK_NS);
        bool slow_ones = clock_ns(CLOCK_MONOTONIC) >= next_slow_ns;
        for (uint32_t device = 0; device < sampler->gpu_count; device++)
            if (!sampler->in_use || sampler->in_use >> device & 1)
                read_gpu(sampler, &nvml, device, slow_ones);
        nvml_leave();
        if (slow_ones)
            next_slow_ns = clock_ns(CLOCK_MONOTONIC) + SLOW_PERIOD_NS - TICK_NS;
        go_on = rest(sampler, &deadline);
    }
    // If the program has closed the driver's descriptors, NVML's numbers may be its files' by now.
    if (loaded && !subscription_has_died())
        nvml_unload(&nvml);
    pthread_mutex_lock(&sampler->lock);
    sampler->ended = true;
    pthread_cond_broadcast(&sampler->news);
    pthread_mutex_unlock(&sampler->lock);
    return NULL;
}

struct sampler *sampler_start(const struct device_names *gpus, uint32_t count) {
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    pthread_mutex_init(&sampler->lock, NULL);
    own_thread_init_news(&sampler->news);
    sampler->gpu_count = count < MAX_SAMPLED_GPUS ? count : MAX_SAMPLED_GPUS;
    memcpy(sampler->names, gpus, sampler->gpu_count * sizeof *gpus);
    struct error ignored;
    if (own_thread_start(&sampler->thread, "cuflame-nvml", STACK_BYTES, sample, sampler, &ignored) == 0)
        return sampler;
    free(sampler);
    return NULL;
}

void sampler_note_use(struct sampler *sampler, uint32_t device) {
    if (device < sampler->gpu_count && !(sampler->in_use >> device & 1))
        sampler->in_use |= UINT64_C(1) << device;
}

bool sampler_take(struct sampler *sampler, struct trace_reading *reading) {
    pthread_mutex_lock(&sampler->lock);
    bool has_one = sampler->taken < sampler->added;
    if (has_one)
        *reading = sampler->queue[sampler->taken++ % QUEUE_SIZE];
    pthread_mutex_unlock(&sampler->lock);
    return has_one;
}

// NVML can hang on a GPU that has failed. The thread then keeps its memory.
void sampler_stop(struct sampler *sampler) {
    struct timespec deadline = clock_deadline(MAX_STOP_WAIT_NS);
    pthread_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    pthread_cond_broadcast(&sampler->news);
    while (!sampler->ended && own_thread_wait(&sampler->news, &sampler->lock, &deadline))
        continue;
    sampler->abandoned = !sampler->ended;
    pthread_mutex_unlock(&sampler->lock);
    if (sampler->abandoned)
        pthread_detach(sampler->thread);
    else
        pthread_join(sampler->thread, NULL);
}

void sampler_free(struct sampler *sampler) {
    if (!sampler->abandoned)
        free(sampler);
}
