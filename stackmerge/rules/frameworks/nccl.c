// NCCL, and the kernels that take its place: those of PyTorch's symmetric memory, vLLM, SGLang, TensorRT-LLM,
// XLA, NVSHMEM, MSCCL++ and DeepEP.
#include "stackmerge/rules/framework.h"

const struct framework nccl_framework = {.rules = {
    [HOST_LAUNCHED_FILES] = PATTERNS("*/libnccl.so*"),
    [NATIVE_LIBRARY_FILES] = PATTERNS("*/libnccl*"),
    [ENTRY_POINTS] = PATTERNS("nccl[A-Z]*"),
    [COLLECTIVE_WORDS] = PATTERNS("nccl", "all_reduce", "allreduce", "all_gather", "allgather",
        "reduce_scatter", "reducescatter", "all_to_all", "alltoall", "cross_device_reduce", "multimem",
        "nvshmem", "mscclpp", "deep_ep::"),
}};
