// Dask-CUDA, and UCX under it.
#include "stackmerge/rules/framework.h"

const struct framework dask_cuda_framework = {.rules = {
    [PYTHON_LIBRARY_FILES] = PATTERNS("*/bin/dask-cuda*"),
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/bin/dask-cuda*", "*/dask_cuda/cli.py"),
    [SPILLS] = PATTERNS("*/dask_cuda/device_host_file.py", "device_to_host",
        "*/dask_cuda/device_host_file.py", "host_to_device", "*/dask_cuda/proxify_host_file.py", "*evict*",
        "*/dask_cuda/proxy_object.py", "_pxy_deserialize", "", "dask_cuda:SPILL_*"),
    [TRANSFERS] = PATTERNS("*/distributed_ucxx/*", "*", "*/libucxx.so*", "*"),
}, .files = "*/dask_cuda/*", .advice = {
    [ADVICE_SPILL_LESS] = ("Raise device_memory_limit (--device-memory-limit) toward the size of the GPU or of its "
        "RMM pool. If it is there already, add GPUs or persist less."),
}};
