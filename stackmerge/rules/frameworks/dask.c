// Dask and distributed.
#include "stackmerge/rules/framework.h"

const struct framework dask_framework = {.rules = {
    [PYTHON_LIBRARY_FILES] = PATTERNS("*/bin/dask", "*/bin/dask-worker"),
    [PYTHON_PLUMBING_FILES] = PATTERNS("*-packages/distributed/worker.py",
        "*-packages/distributed/worker_state_machine.py", "*-packages/distributed/threadpoolexecutor.py",
        "*-packages/distributed/utils.py", "*-packages/distributed/core.py",
        "*-packages/distributed/compatibility.py", "*-packages/distributed/nanny.py",
        "*-packages/distributed/process.py", "*-packages/distributed/cli/*",
        "*-packages/distributed/_concurrent_futures_thread.py", "*-packages/distributed/comm/*",
        "*-packages/distributed/protocol/core.py", "*-packages/distributed/protocol/serialize.py",
        "*-packages/zict/*", "*-packages/msgpack/*", "*/dask/_task_spec.py", "*/dask/core.py", "*/dask/backends.py",
        "*/dask/optimization.py", "*/dask/utils.py", "*/dask/cli.py", "*/dask/__main__.py", "*/bin/dask",
        "*/bin/dask-worker"),
    [TASK_RUNNER_FILES] = PATTERNS("*-packages/dask/*", "*-packages/dask_*", "*-packages/distributed/*",
        "*-packages/xarray/*", "*-packages/numpy/*"),
    [SPILLS] = PATTERNS("*/distributed/spill.py", "*"),
    [TRANSFERS] = PATTERNS("*/distributed/protocol/core.py", "dumps", "*/distributed/protocol/core.py", "loads",
        "*/distributed/comm/ucx.py", "*"),
    [WAITS_FOR_WORK] = PATTERNS("*/distributed/threadpoolexecutor.py", "_worker"),
    [RUNS_TASK] = PATTERNS("*/distributed/worker.py", "_run_*", "*/distributed/worker.py", "apply_function*"),
}, .files = "*/distributed/spill.py", .advice = {
    [ADVICE_SPILL_LESS] = ("Raise the workers' memory_limit or distributed.worker.memory.target, add workers, or "
        "persist less."),
}};
