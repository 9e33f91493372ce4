// A stand-in for libcudart.so: each call has callbacks of its own around those of the driver's.
#include "queue.h"

#define THROUGH(name, driver_call)                                                                          \
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name, NULL); \
    return (cudaError_t)queue_leave(&call, driver_call)

cudaError_t cudaMalloc(void **address, size_t size) {
    THROUGH(cudaMalloc_v3020, cuMemAlloc((CUdeviceptr *)address, size));
}

cudaError_t cudaFree(void *address) {
    THROUGH(cudaFree_v3020, cuMemFree((CUdeviceptr)address));
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    THROUGH(cudaMemcpyAsync_v3020, cuMemcpyHtoDAsync((CUdeviceptr)target, source, bytes, stream));
}

cudaError_t cudaDeviceSynchronize(void) {
    THROUGH(cudaDeviceSynchronize_v3020, cuCtxSynchronize());
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
    THROUGH(cudaLaunchKernel_v7000,
            cuLaunchKernel((CUfunction)function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                           (unsigned)shared, stream, arguments, NULL));
}
