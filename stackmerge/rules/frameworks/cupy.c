// CuPy.
#include "stackmerge/rules/framework.h"

const struct framework cupy_framework = {.rules = {
    [COMPILATION] = PATTERNS("*/cupy/cuda/compiler.py", "*"),
}, .files = "*-packages/cupy/*", .advice = {
    [ADVICE_FUSE] = "Fuse them with cupy.fuse or an ElementwiseKernel, or work on larger arrays.",
    [ADVICE_PIN] = "Keep the host's arrays in pinned memory, from cupyx.empty_pinned.",
}};
