// NVTX ranges for a trace: one that does not nest, or very many in a process that never uses its GPU.
// usage: traced_ranges [idle]
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

enum { BYTES = 4096, IDLE_RANGES = 100000 };

int main(int argc, __attribute__((unused)) char **argv) {
    if (cuInit(0))
        return 1;
    for (int i = 0; argc > 1 && i < IDLE_RANGES; i++) {
        nvtxRangePushA("idle");
        nvtxRangePop();
    }
    if (argc > 1)
        return 0;
    CUcontext context;
    CUdeviceptr memory;
    if (cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuMemAlloc(&memory, BYTES))
        return 1;
    nvtxRangePushA("step");
    CUresult inside = cuMemsetD8Async(memory, 0, BYTES, NULL);
    nvtxRangeId_t later = nvtxRangeStartA("later");
    nvtxRangePop();
    CUresult outside = cuMemsetD8Async(memory, 0, BYTES / 2, NULL);
    nvtxRangeEnd(later);
    return inside || outside || cuCtxSynchronize();
}
