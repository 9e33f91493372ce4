// Uses CUPTI as torch.profiler, JAX's profiler and Proton do. Any error ends the process.
#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(call) check(call, #call)

enum { BUFFER_BYTES = 1 << 20 };

static CUpti_SubscriberHandle subscriber;
static atomic_int kernels, misplaced;
static atomic_bool tears_down;
static bool has_own_clock;

static void check(CUptiResult result, const char *call) {
    if (result != CUPTI_SUCCESS) {
        (void)fprintf(stderr, "%s gave %d\n", call, result);
        abort();
    }
}

// As far from Unix time, in origin and in rate, as the processor's counter that PyTorch gives CUPTI.
static uint64_t own_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) * 2;
}

static void lend(uint8_t **data, size_t *size, size_t *max_records) {
    *data = calloc(1, *size = BUFFER_BYTES);
    *max_records = 0;
}

static void count(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t used) {
    for (CUpti_Activity *record = NULL;
         used && cuptiActivityGetNextRecord(data, used, &record) == CUPTI_SUCCESS;) {
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            continue;
        kernels++;
        misplaced += has_own_clock && ((CUpti_ActivityKernel9 *)record)->end > 2 * own_clock();
    }
    free(data);
}

static void on_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        ((const CUpti_CallbackData *)details)->callbackSite == CUPTI_API_EXIT &&
        atomic_exchange(&tears_down, false)) {
        CHECK(cuptiUnsubscribe(subscriber));
        CHECK(cuptiFinalize());
        subscriber = NULL;
    }
}

static int take_count(void) {
    return misplaced ? -1 : atomic_exchange(&kernels, 0);
}

void torch_resume(void) {
    CHECK(cuptiActivityRegisterCallbacks(lend, count));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

void torch_start(void) {
    if (!subscriber) {
        CHECK(cuptiSubscribe(&subscriber, on_callback, NULL));
        CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                  CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
    }
    CHECK(cuptiActivityRegisterTimestampCallback(own_clock));
    has_own_clock = true;
    torch_resume();
}

// As toggle_collection_dynamic does.
void torch_suspend(void) {
    CHECK(cuptiActivityFlushAll(0));
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

// As a tool that attaches late may, to hear of what exists already.
void resume_with_dump(void) {
    CHECK(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

// Returns how many kernels it saw.
int torch_stop(void) {
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){1},
                                    &(uint8_t){0}));
    return take_count();
}

// As with TEARDOWN_CUPTI=1: it shuts CUPTI down at the end of the next CUDA call.
void torch_tear_down(void) {
    CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    tears_down = true;
}

void jax_start(void) {
    CHECK(cuptiSubscribe(&subscriber, on_callback, NULL));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    torch_resume();
}

int jax_stop(void) {
    CHECK(cuptiEnableCallback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    CHECK(cuptiUnsubscribe(subscriber));
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cuptiFinalize());
    return take_count();
}

static void set_protons_callbacks(bool on) {
    CHECK(
        cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED));
    CHECK(cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                              CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));
    CHECK(cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    CHECK(cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_INVALID));
    CHECK(cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_NVTX, CUPTI_CBID_NVTX_nvtxRangePushA));
}

void proton_start(void) {
    CHECK(cuptiSubscribe(&subscriber, on_callback, NULL));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    CHECK(cuptiActivityRegisterCallbacks(lend, count));
    set_protons_callbacks(true);
}

int proton_stop(void) {
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    set_protons_callbacks(false);
    CHECK(cuptiUnsubscribe(subscriber));
    CHECK(cuptiFinalize());
    return take_count();
}
