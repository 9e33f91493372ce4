// Ray.
#include "stackmerge/rules/framework.h"

const struct framework ray_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/ray/_private/workers/default_worker.py", "*/ray/_private/worker.py",
        "*/ray/_private/function_manager.py", "*/ray/util/tracing/tracing_helper.py"),
    [TASK_RUNNER_FILES] = PATTERNS("*-packages/ray/*"),
    [WAITS_FOR_WORK] = PATTERNS("*/ray/_private/worker.py", "main_loop"),
    [RUNS_TASK] = PATTERNS("*/cuflame/ray/_tasks.py", "*"),
}};
