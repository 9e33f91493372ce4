// A library that uses CUPTI's correlation ids up, as another profiler. Only calls that are followed take one.
#include <cupti.h>
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4 }; // more are hardly faster

struct errand {
    CUresult (*count_devices)(int *);
    uint32_t wanted;
};

uint32_t use_up_ids(CUresult (*count_devices)(int *), uint32_t wanted);

static _Thread_local uint32_t last_id;

static void note(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId call, const void *details) {
    (void)unused;
    (void)domain;
    (void)call;
    last_id = ((const CUpti_CallbackData *)details)->correlationId;
}

static uint32_t take_id(const struct errand *errand) {
    uint32_t before = last_id;
    if (errand->count_devices(&(int){0}) || last_id == before)
        abort();
    return last_id;
}

static void *take_ids(void *argument) {
    const struct errand *errand = argument;
    while (take_id(errand) < errand->wanted)
        continue;
    return NULL;
}

// Makes a few calls, and more until it is given `wanted` or a little above. Returns the last id.
uint32_t use_up_ids(CUresult (*count_devices)(int *), uint32_t wanted) {
    struct errand errand = {count_devices, wanted};
    CUpti_SubscriberHandle subscriber;
    if (cuptiSubscribe(&subscriber, note, NULL) ||
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                            CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount))
        abort();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, take_ids, &errand))
            abort();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    uint32_t id = take_id(&errand);
    if (cuptiUnsubscribe(subscriber))
        abort();
    return id;
}
