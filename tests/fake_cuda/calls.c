// The driver calls that queue work. Every kernel runs for as many nanoseconds as its first argument says.
// No data moves, a kernel named "fault" faults, and one named "parent" has a child run in its place.
#include "queue.h"

#include <stdatomic.h>
#include <string.h>

enum { BYTES_PER_NS = 16, MIN_NS = 1000, MAX_PINNED = 64, STAGED_BYTES = 1 << 20 };

#define SHAPE (CUlaunchConfig){gx, gy, gz, bx, by, bz, shared, stream, NULL, 0}

#define PARAMETERS &(cuLaunchKernel_params){function, gx, gy, gz, bx, by, bz, shared, stream, arguments, NULL}

static struct work kernel(CUfunction function, void **arguments, CUlaunchConfig shape) {
    uint64_t duration_ns = *(uint64_t *)arguments[0];
    bool is_parent = function && strcmp((const char *)function, "parent") == 0;
    return (struct work){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                         .name = (const char *)function,
                         .duration_ns = is_parent ? MIN_NS : duration_ns,
                         .hidden_ns = is_parent ? duration_ns : 0,
                         .is_dependent =
                             shape.numAttrs &&
                             shape.attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                         .faults = function && strcmp((const char *)function, "fault") == 0,
                         .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                         .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                         .shared_bytes = shape.sharedMemBytes};
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra) {
    return queue_call(CALL(cuLaunchKernel), PARAMETERS, stream, kernel(function, arguments, SHAPE));
}

__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                             unsigned by, unsigned bz, unsigned shared, CUstream stream, void **arguments,
                             void **extra) {
    return queue_call(CALL(cuLaunchKernel_ptsz), PARAMETERS, stream, kernel(function, arguments, SHAPE));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                   unsigned by, unsigned bz, unsigned shared, CUstream stream,
                                   void **arguments) {
    return queue_call(CALL(cuLaunchCooperativeKernel), PARAMETERS, stream,
                      kernel(function, arguments, SHAPE));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
    return queue_call(CALL(cuLaunchKernelEx), &(cuLaunchKernelEx_params){config, function, arguments, extra},
                      config->hStream, kernel(function, arguments, *config));
}

static const void *_Atomic pinned[MAX_PINNED];

CUresult cuMemAllocHost(void **address, size_t size) {
    static atomic_size_t count;
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuMemAllocHost_v2), NULL);
    pinned[count++ % MAX_PINNED] = *address = malloc(size);
    return queue_leave(&call, CUDA_SUCCESS);
}

static uint8_t kind_of(const void *host) {
    for (size_t i = 0; i < MAX_PINNED; i++)
        if (pinned[i] == host)
            return CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    return CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static struct work transfer(CUpti_ActivityKind kind, uint8_t copy_kind, size_t bytes) {
    return (struct work){.kind = kind,
                         .duration_ns = MIN_NS + bytes / BYTES_PER_NS,
                         .bytes = bytes,
                         .copy_kind = copy_kind,
                         .source_kind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                         .target_kind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes, CUstream stream) {
    struct work work = transfer(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes);
    work.source_kind = kind_of(source);
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuMemcpyHtoDAsync_v2), NULL);
    if (queue_work(stream, work) && work.source_kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE &&
        bytes > STAGED_BYTES)
        queue_wait(stream);
    return queue_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemcpyDtoH(void *target, CUdeviceptr source, size_t bytes) {
    struct work work = transfer(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes);
    work.target_kind = kind_of(target);
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuMemcpyDtoH_v2), NULL);
    queue_work(NULL, work);
    queue_wait(NULL);
    return queue_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
    return queue_call(CALL(cuMemcpyDtoDAsync_v2),
                      &(cuMemcpyDtoDAsync_v2_params){target, source, bytes, stream}, stream,
                      transfer(CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, bytes));
}

CUresult cuMemcpyPeer(CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from, size_t bytes) {
    struct work work = transfer(CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, bytes);
    work.target_device = to->device;
    return queue_call(CALL(cuMemcpyPeer), NULL, NULL, work);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream) {
    return queue_call(CALL(cuMemsetD8Async), &(cuMemsetD8Async_params){target, value, bytes, stream}, stream,
                      transfer(CUPTI_ACTIVITY_KIND_MEMSET, 0, bytes));
}
