// Numba. It writes "<locals>" in the name of a kernel as "_3clocals_3e".
#include "stackmerge/rules/framework.h"

const struct framework numba_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/numba/cuda/cudadrv/*", "*/numba/cuda/dispatcher.py"),
    [KERNEL_SCOPES] = PATTERNS("__main__::", "_3clocals_3e::"),
    [COMPILATION] = PATTERNS("*/numba/*/dispatcher.py", "compile", "*/numba/*/compiler.py", "*"),
}};
