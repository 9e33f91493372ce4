// The stand-in CUPTI's one subscriber, which hears only of the calls that it enabled.
#include "activity.h"
#include "counters.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define DRIVER(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name
#define RUNTIME(name) [CUPTI_RUNTIME_TRACE_CBID_##name] = #name

enum { STATE_DOMAIN = 6, FATAL_ERROR = 1, IDS = 1024, MAX_SHARERS = 4 };

// clang-format off
static const char *const names[][IDS] = {
    [CUPTI_CB_DOMAIN_DRIVER_API] = {
        DRIVER(cuInit), DRIVER(cuDeviceGetCount),
        DRIVER(cuLaunchKernel), DRIVER(cuLaunchKernel_ptsz), DRIVER(cuLaunchKernelEx),
        DRIVER(cuLaunchCooperativeKernel), DRIVER(cuLaunchHostFunc), DRIVER(cuGraphLaunch),
        DRIVER(cuGraphInstantiateWithFlags), DRIVER(cuMemcpyHtoDAsync_v2), DRIVER(cuMemcpyDtoH_v2),
        DRIVER(cuMemcpyDtoDAsync_v2), DRIVER(cuMemcpyPeer), DRIVER(cuMemsetD8Async), DRIVER(cuCtxSynchronize),
        DRIVER(cuStreamSynchronize), DRIVER(cuMemAlloc_v2), DRIVER(cuMemAllocPitch_v2), DRIVER(cuMemAllocManaged),
        DRIVER(cuMemAllocHost_v2), DRIVER(cuMemFree_v2), DRIVER(cuMemAllocAsync), DRIVER(cuMemFreeAsync),
        DRIVER(cuMemCreate), DRIVER(cuMemRelease), DRIVER(cuMemMap), DRIVER(cuMemUnmap),
        DRIVER(cuMemAllocFromPoolAsync), DRIVER(cuGraphExecUpdate_v2), DRIVER(cuLibraryLoadData),
        DRIVER(cuLibraryLoadFromFile), DRIVER(cuModuleLoad), DRIVER(cuModuleLoadData), DRIVER(cuModuleLoadDataEx),
        DRIVER(cuModuleLoadFatBinary)},
    [CUPTI_CB_DOMAIN_RUNTIME_API] = {
        RUNTIME(cudaMalloc_v3020), RUNTIME(cudaFree_v3020), RUNTIME(cudaMemcpyAsync_v3020),
        RUNTIME(cudaDeviceSynchronize_v3020), RUNTIME(cudaLaunchKernel_v7000)}};
// clang-format on

static _Atomic CUpti_CallbackFunc subscriber;
static void *subscriber_data;
static atomic_bool enabled[STATE_DOMAIN + 1][IDS];
static atomic_bool is_mute;              // for good, once the driver's id 0 has been switched
static uintptr_t subscriptions;          // each has a handle of its own
static _Atomic uintptr_t *_Atomic entry; // the handle again, on the heap
static uint32_t silent_every, fatal_after, deaf_after;
static _Atomic uint32_t works;
static int sharers, shared_callbacks[MAX_SHARERS];

// The real one walks a list of subscribers without a lock, and reads the entry again after the callback.
static void call_back(CUpti_CallbackDomain domain, uint32_t id, const void *data) {
    CUpti_CallbackFunc callback = subscriber;
    if (!callback || !enabled[domain][id] || is_mute)
        return;
    const _Atomic uintptr_t *visited = entry;
    uintptr_t handle = *visited;
    callback(subscriber_data, domain, id, data);
    if (subscriber && *visited != handle) {
        (void)fputs("the stand-in CUPTI read a subscriber that was freed\n", stderr);
        abort();
    }
}

static void on_call(const struct api_call *call) {
    if (call->data.callbackSite == CUPTI_API_EXIT || !silent_every || (works + 1) % silent_every)
        call_back(call->domain, call->callback_id, &call->data);
}

static void on_resource(uint32_t id, const CUpti_ResourceData *data) {
    call_back(CUPTI_CB_DOMAIN_RESOURCE, id, data);
}

static bool on_work(const struct work *work) {
    counters_note(work);
    bool recorded = !(deaf_after && works >= deaf_after) && activity_record(work);
    if (++works != fatal_after)
        return recorded;
    fake_cuda_observe(NULL);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    call_back((CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR, &(CUpti_CallbackData){0});
    return recorded;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
    static const struct observer observer = {
        on_call, on_resource, on_work, activity_records_kernels, activity_hooks_launches, activity_overwrite};
    if (sharers)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (!subscriptions)
        fake_cuda_await_work();
    silent_every = setting("FAKE_CUDA_SILENT_EVERY", 0);
    fatal_after = setting("FAKE_CUDA_FATAL_AFTER", 0);
    deaf_after = setting("FAKE_CUDA_NO_RECORDS_AFTER", 0);
    subscriber_data = data;
    _Atomic uintptr_t *made = malloc(sizeof *made);
    if (!made)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    *made = ++subscriptions;
    entry = made;
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)subscriptions;
    fake_cuda_observe(&observer);
    return CUPTI_SUCCESS;
}

// Subscribers that share CUPTI hear of nothing. Each has a number, and counts the callbacks that it has
// enabled.
CUptiResult fake_cupti_subscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data,
                                    const void *options) __asm__("cuptiSubscribe_v2");

CUptiResult fake_cupti_subscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data,
                                    const void *options) {
    if (subscriber || sharers == MAX_SHARERS)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *handle = (CUpti_SubscriberHandle)&shared_callbacks[sharers++];
    return CUPTI_SUCCESS;
}

static int *as_sharer(CUpti_SubscriberHandle handle) {
    return (uintptr_t)handle - (uintptr_t)shared_callbacks < sizeof shared_callbacks ? (int *)handle : NULL;
}

static bool is_current(CUpti_SubscriberHandle handle) {
    return subscriber && (uintptr_t)handle == subscriptions;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    if (as_sharer(handle)) {
        *as_sharer(handle) = -1;
        return CUPTI_SUCCESS;
    }
    if (!is_current(handle))
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (size_t domain = 0; domain <= STATE_DOMAIN; domain++)
        for (size_t id = 0; id < IDS; id++)
            enabled[domain][id] = false;
    subscriber = NULL;
    free((void *)entry);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    for (CUpti_ActivityKind kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        cuptiActivityDisable(kind);
    fake_cuda_observe(NULL);
    cuptiActivityRegisterTimestampCallback(NULL);
    cuptiUnsubscribe((CUpti_SubscriberHandle)subscriptions);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    if (as_sharer(handle)) {
        *as_sharer(handle) += (int)enable;
        return CUPTI_SUCCESS;
    }
    if (!is_current(handle) || (int)domain > STATE_DOMAIN || id >= IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    enabled[domain][id] = enable;
    is_mute = is_mute || (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
    CUptiResult result = CUPTI_SUCCESS;
    for (uint32_t id = 1; id < IDS && result == CUPTI_SUCCESS; id++)
        result = cuptiEnableCallback(enable, handle, domain, id);
    return result;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle handle) {
    CUptiResult result = CUPTI_SUCCESS;
    for (uint32_t domain = 1; domain <= STATE_DOMAIN && result == CUPTI_SUCCESS; domain++)
        result = cuptiEnableDomain(enable, handle, domain);
    return result;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device) {
    *device = context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    *id = ((const struct work *)node)->node;
    if (!*id)
        abort(); // it was destroyed
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphExecId(CUgraphExec ready, uint32_t *id) {
    *id = id_of_graph(ready);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = cupti_version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    *name = domain <= CUPTI_CB_DOMAIN_RUNTIME_API && id < IDS ? names[domain][id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "an error of the stand-in";
    return CUPTI_SUCCESS;
}
