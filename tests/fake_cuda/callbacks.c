// The stand-in CUPTI's one subscriber, which hears only of the calls that it enabled.
#include "activity.h"

#include <stdatomic.h>
#include <stdbool.h>

#define NAMED(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name

enum { STATE_DOMAIN = 6, FATAL_ERROR = 1 };

static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {NAMED(cuInit),
                                                                NAMED(cuLaunchKernel),
                                                                NAMED(cuLaunchKernel_ptsz),
                                                                NAMED(cuLaunchKernelEx),
                                                                NAMED(cuLaunchCooperativeKernel),
                                                                NAMED(cuLaunchHostFunc),
                                                                NAMED(cuGraphLaunch),
                                                                NAMED(cuMemcpyHtoDAsync_v2),
                                                                NAMED(cuMemcpyDtoH_v2),
                                                                NAMED(cuMemcpyDtoDAsync_v2),
                                                                NAMED(cuMemcpyPeer),
                                                                NAMED(cuMemsetD8Async)};

static _Atomic CUpti_CallbackFunc subscriber;
static void *subscriber_data;
static atomic_bool enabled[CUPTI_DRIVER_TRACE_CBID_SIZE], tells_of_death;
static uint32_t silent_every, fatal_after;
static _Atomic uint32_t works;

static void on_call(uint32_t id, uint32_t correlation_id, CUpti_ApiCallbackSite site) {
    CUpti_CallbackFunc callback = subscriber;
    if (callback && enabled[id] && !(silent_every && (works + 1) % silent_every == 0))
        callback(subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, id,
                 &(CUpti_CallbackData){
                     .callbackSite = site, .functionName = names[id], .correlationId = correlation_id});
}

static void on_work(const struct work *work) {
    activity_record(work);
    if (++works != fatal_after)
        return;
    fake_cuda_observe(NULL);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CUpti_CallbackFunc callback = subscriber;
    if (callback && tells_of_death)
        callback(subscriber_data, (CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR, &(CUpti_CallbackData){0});
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
    static const struct observer observer = {on_call, on_work};
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    silent_every = setting("FAKE_CUDA_SILENT_EVERY", 0);
    fatal_after = setting("FAKE_CUDA_FATAL_AFTER", 0);
    subscriber_data = data;
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    fake_cuda_observe(&observer);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    for (size_t id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        enabled[id] = false;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    for (CUpti_ActivityKind kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        cuptiActivityDisable(kind);
    return cuptiUnsubscribe(NULL);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    if ((int)domain == STATE_DOMAIN && id == FATAL_ERROR)
        tells_of_death = enable;
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        enabled[id] = enable;
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE ? names[id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "an error of the stand-in";
    return CUPTI_SUCCESS;
}
