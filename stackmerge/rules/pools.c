#include "stackmerge/rules/pools.h"

const struct pool_info pool_infos[POOLS] = {
    [POOL_PYTORCH] = {"PyTorch", "[PyTorch's pool]",
                      "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or keep to a few fixed shapes.",
                      "torch.cuda.set_per_process_memory_fraction"},
    [POOL_CUPY] = {"CuPy", "[CuPy's pool]",
                   "Keep to a few fixed sizes, or use cupy.cuda.set_allocator(cupy.cuda.malloc_async).",
                   "CUPY_GPU_MEMORY_LIMIT or set_limit"},
    [POOL_RMM] =
        {"RMM", "[RMM's pool]",
         "Give the pool its whole size at the start, or use RMM's async resource (rmm_async in dask-cuda).",
         "maximum_pool_size"},
    [POOL_XLA] = {.owner = "JAX or TensorFlow"},
};

enum pool pool_of_call(const struct frame *frame) {
    for (enum pool pool = POOL_PYTORCH; pool < HOOKED_POOLS && frame->kind == FRAME_CALL; pool++)
        if (strcmp(frame->name, pool_infos[pool].call) == 0)
            return pool;
    return POOL_NONE;
}

// With its backend cudaMallocAsync, PyTorch leaves the pooling to the driver.
enum pool pool_of_caller(const struct frame *caller, const struct frame *call) {
    if (caller->kind != FRAME_NATIVE)
        return POOL_NONE;
    if (strcmp(basename(frame_library(caller)), "libc10_cuda.so") == 0)
        return strstr(call->name, "Async") ? POOL_NONE : POOL_PYTORCH;
    if (strstr(caller->name, "BFCAllocator::"))
        return POOL_XLA;
    return strstr(caller->name, "::pool_memory_resource") ? POOL_RMM : POOL_NONE;
}

enum pool pool_of_segment(const struct profile *profile, uint32_t stack) {
    const struct frame *call = profile_leaf(profile, stack);
    enum pool pool = POOL_NONE;
    for (; !pool && !pool_of_call(call) && stack != ROOT_STACK; stack = profile_stack(profile, stack)->parent)
        pool = pool_of_caller(profile_leaf(profile, stack), call);
    return pool;
}

bool profile_sees_into_pools(const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++)
        if (pool_of_call(profile_frame(profile, id)))
            return true;
    return false;
}
