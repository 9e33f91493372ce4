// Triton, and the launchers that it compiles.
#include "stackmerge/rules/framework.h"

const struct framework triton_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/triton/backends/*"),
    [HOST_LAUNCHED_FILES] = PATTERNS("*/.triton/cache/*/cuda_utils.*so", "*/triton/[0-9]*/*/cuda_utils.*so"),
    [NATIVE_LIBRARY_FILES] = PATTERNS("*/.triton/*", "*/__triton_launcher*.so", "*/cuda_utils.*so"),
    [COMPILATION] = PATTERNS("*/triton/compiler/compiler.py", "compile", "*/triton/runtime/autotuner.py", "*bench*",
        "*/triton/runtime/build.py", "*"),
}};
