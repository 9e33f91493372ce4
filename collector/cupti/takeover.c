#include "takeover.h"

#include "api.h"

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

int takeover_cupti(struct error *error) {
    cupti.synchronise();
    CUdevice device;
    for (int ordinal = 0; cupti.device(&device, ordinal) == CUDA_SUCCESS; ordinal++)
        synchronise(device);
    cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return cupti_api_check(cupti.finalize(), "be taken back", error);
}
