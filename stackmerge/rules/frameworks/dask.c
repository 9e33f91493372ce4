// Dask, distributed and Dask-CUDA.
#include "stackmerge/rules/framework.h"

const struct framework dask_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*-packages/distributed/worker.py",
        "*-packages/distributed/worker_state_machine.py", "*-packages/distributed/threadpoolexecutor.py",
        "*-packages/distributed/utils.py", "*-packages/distributed/core.py",
        "*-packages/distributed/compatibility.py", "*-packages/distributed/nanny.py",
        "*-packages/distributed/process.py", "*-packages/distributed/cli/*",
        "*-packages/distributed/_concurrent_futures_thread.py", "*/dask/_task_spec.py", "*/dask/core.py",
        "*/dask/optimization.py", "*/dask/utils.py", "*/dask/cli.py", "*/dask/__main__.py"),
    [SPILLS] = PATTERNS("*/dask_cuda/device_host_file.py", "device_to_host",
        "*/dask_cuda/device_host_file.py", "host_to_device", "*/dask_cuda/proxify_host_file.py", "*evict*",
        "*/dask_cuda/proxy_object.py", "_pxy_deserialize", "*/distributed/spill.py", "*",
        "", "dask_cuda:SPILL_*"),
}};
