// JAX and XLA.
#include "stackmerge/rules/framework.h"

const struct framework jax_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/jax/_src/core.py", "*/jax/_src/pjit.py",
        "*/jax/_src/interpreters/*", "*/jax/_src/traceback_util.py", "*/jax/_src/profiler.py"),
    [OPERATORS] = PATTERNS("xla::gpu::*Thunk::ExecuteOnStream"),
    [ENTRY_POINTS] = PATTERNS("stream_executor::gpu::CudaStream::Mem*"),
    [FUSED_KERNELS] = PATTERNS("*_fusion", "*_fusion_[0-9]*"),
}};
