// The least that times every kernel: records, and launch callbacks that do nothing. It shares no code with
// cuflame. Tests compare counts with it, and benchmarks cost. Load it through CUDA_INJECTION64_PATH; at exit
// it adds a line of JSON to the file that BARE_CLIENT_OUTPUT names.
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 1 << 20 };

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

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void) {
    CUpti_SubscriberHandle subscriber;
    check(cuptiSubscribe(&subscriber, ignore, NULL));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch));
    check(cuptiActivityRegisterCallbacks(lend, count));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    return atexit(report) == 0;
}
