#include "collector/sources/cupti/other_tool/takeover.h"

#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/unsubscribe.h"
#include "collector/sources/cupti/other_tool/other_tool.h"

#include <stdbool.h>

// Retaining a context that is not active would create it.
static void synchronise(CUdevice device) {
    unsigned flags = 0;
    int active = 0;
    CUcontext context;
    if (cupti.context_state(device, &flags, &active) != CUDA_SUCCESS || !active ||
        cupti.retain_context(&context, device) != CUDA_SUCCESS)
        return;
    if (cupti.push_context(context) == CUDA_SUCCESS) {
        cupti.synchronise();
        cupti.pop_context(&context);
    }
    cupti.release_context(device);
}

static void CUPTIAPI ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data) {
    (void)unused;
    (void)domain;
    (void)id;
    (void)data;
}

static bool is_taken(void) {
    if (!cupti_api_driver_has_started() ||
        other_tool_has_shared()) // shutting CUPTI down would break sharing it
        return false;
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = cupti.subscribe(&subscriber, ignore, NULL);
    if (result == CUPTI_SUCCESS)
        unsubscribe_safely(subscriber);
    return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

int takeover_cupti(struct error *error) {
    if (!is_taken())
        return 0;
    cupti.synchronise();
    CUdevice device;
    for (int ordinal = 0; cupti.device(&device, ordinal) == CUDA_SUCCESS; ordinal++)
        synchronise(device);
    cupti_api_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    int result = cupti_api_check(cupti.finalize(), "be taken back", error);
    // A graph that CUPTI once recorded may still write to memory that it has now freed, and so fail. Starting
    // it again, as subscribing does, fixes such graphs.
    (void)is_taken();
    return result;
}
