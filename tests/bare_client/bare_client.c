// The least that times every kernel: records, and launch callbacks that do nothing. It shares no code with
// cuflame. Tests compare counts with it, and benchmarks cost. Load it through CUDA_INJECTION64_PATH; at exit
// it adds a line of JSON to the file that BARE_CLIENT_OUTPUT names. Or call bare_start and bare_stop.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

enum { BUFFER_BYTES = 1 << 20, KINDS = 4 };

static const CUpti_ActivityKind kinds[KINDS] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                CUPTI_ACTIVITY_KIND_MEMSET};
static CUpti_SubscriberHandle subscriber;
static atomic_ullong kernels, kernel_ns, copies, copy_bytes, memsets, memset_bytes;

static void lend(uint8_t **data, size_t *size, size_t *max_records) {
    *data = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void count(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t used) {
    for (CUpti_Activity *record = NULL;
         used && cuptiActivityGetNextRecord(data, used, &record) == CUPTI_SUCCESS;) {
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            const CUpti_ActivityKernel9 *kernel = (const void *)record;
            kernels++;
            kernel_ns += kernel->end - kernel->start;
        } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
            copies++;
            copy_bytes += ((const CUpti_ActivityMemcpy5 *)record)->bytes;
        } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
            copies++;
            copy_bytes += ((const CUpti_ActivityMemcpyPtoP4 *)record)->bytes;
        } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
            memsets++;
            memset_bytes += ((const CUpti_ActivityMemset4 *)record)->bytes;
        }
    }
    free(data);
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {}

static void report(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    const char *path = getenv("BARE_CLIENT_OUTPUT");
    FILE *out = path ? fopen(path, "ae") : NULL;
    if (!out)
        return;
    (void)fprintf(out,
                  "{\"kernels\": %llu, \"kernel_ns\": %llu, \"copies\": %llu, \"copy_bytes\": %llu, "
                  "\"memsets\": %llu, \"memset_bytes\": %llu}\n",
                  kernels, kernel_ns, copies, copy_bytes, memsets, memset_bytes);
    (void)fclose(out);
}

static void check(CUptiResult result) {
    if (result != CUPTI_SUCCESS) {
        (void)fprintf(stderr, "bare client: CUPTI error %d\n", result);
        abort();
    }
}

EXPORT void bare_start(void);
// Switches the records off and keeps CUPTI, as torch.profiler does when it stops.
EXPORT void bare_rest(void);
EXPORT void bare_stop(void);
// Takes CUPTI out of the process, and with it the cost that it has even when nothing records.
EXPORT void bare_detach(void);
EXPORT int InitializeInjection(void);

void bare_start(void) {
    check(cuptiSubscribe(&subscriber, ignore, NULL));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch));
    check(cuptiActivityRegisterCallbacks(lend, count));
    for (int i = 0; i < KINDS; i++)
        check(cuptiActivityEnable(kinds[i]));
}

void bare_rest(void) {
    for (int i = 0; i < KINDS; i++)
        check(cuptiActivityDisable(kinds[i]));
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

void bare_stop(void) {
    bare_rest();
    check(cuptiUnsubscribe(subscriber));
}

void bare_detach(void) {
    check(cuptiFinalize());
}

int InitializeInjection(void) {
    bare_start();
    return atexit(report) == 0;
}
