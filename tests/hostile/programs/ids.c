// A library that uses CUPTI's correlation ids up, as another profiler. Only calls that are followed take one.
#include <cupti.h>
#include <stdlib.h>

uint32_t use_up_ids(CUresult (*count_devices)(int *), uint32_t wanted);

static void note(void *id, CUpti_CallbackDomain domain, CUpti_CallbackId call, const void *details) {
    (void)domain;
    (void)call;
    *(uint32_t *)id = ((const CUpti_CallbackData *)details)->correlationId;
}

// Makes one call, and more until it is given `wanted` or above. Returns the last id.
uint32_t use_up_ids(CUresult (*count_devices)(int *), uint32_t wanted) {
    uint32_t id = 0;
    CUpti_SubscriberHandle subscriber;
    if (cuptiSubscribe(&subscriber, note, &id) ||
        cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                            CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount))
        abort();
    uint32_t before;
    do {
        before = id;
        if (count_devices(&(int){0}) || id == before)
            abort();
    } while (id < wanted);
    if (cuptiUnsubscribe(subscriber))
        abort();
    return id;
}
