// JAX and XLA.
#include "stackmerge/rules/framework.h"

const struct framework jax_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/jax/_src/core.py", "*/jax/_src/pjit.py",
        "*/jax/_src/interpreters/*", "*/jax/_src/traceback_util.py", "*/jax/_src/profiler.py"),
    [HOST_LAUNCHED_FILES] = PATTERNS("*/xla_cuda_plugin.so"),
    [WAITS_FOR_RANKS] = PATTERNS("*/jax/experimental/multihost_utils.py", "*"),
    [OPTIMIZER_FILES] = PATTERNS("*/optax/_src/*", "*/optax/transforms/*", "*/optax/contrib/*"),
    [OPERATORS] = PATTERNS("xla::gpu::*Thunk::ExecuteOnStream"),
    [ENTRY_POINTS] = PATTERNS("stream_executor::gpu::CudaStream::Mem*"),
    [FUSED_KERNELS] = PATTERNS("*_fusion", "*_fusion_[0-9]*"),
    [MEMORY_BOUND_KERNELS] = PATTERNS("loop_*fusion*", "input_*fusion*"),
    [ENCLOSING_OPERATIONS] = PATTERNS("command_buffer*", "while", "while.*", "conditional*", "cond.*", "call", "call.*"),
    [CONTROL_SCOPES] = PATTERNS("while", "body", "cond", "body_pred", "branch_*_fun", "scan", "checkpoint", "remat*",
        "closed_call", "core_call", "custom_jvp_call*", "custom_vjp_call*", "custom_lin", "shard_map", "main"),
    [COMPILATION] = PATTERNS("*/jax/_src/compiler.py", "*", "*/jax/_src/interpreters/mlir.py", "*",
        "*/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr", "*/jax/_src/interpreters/pxla.py", "compile",
        "*/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic", "*/jax/_src/interpreters/pxla.py", "lower*",
        "*/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_nocache",
        "*", "*xla::*Autotun*", "*", "*xla::gpu::GpuCompiler::*"),
}, .files = "*-packages/jax*/*", .advice = {
    [ADVICE_FUSE] = "Move these operations into one function under jax.jit, and loops into jax.lax.scan.",
    [ADVICE_COMPILE_ONCE] = ("Pad the inputs to a few fixed shapes, and call jax.jit once, outside the loop. "
        "JAX_EXPLAIN_CACHE_MISSES=1 says what changes."),
    [ADVICE_TENSOR_CORES] = "Use bfloat16, or allow TF32: leave the matmul precision at its default, below \"highest\".",
}};
