#include "stackmerge/rules/frame_role.h"

#include "base/prefix.h"
#include "stackmerge/rules/call_role.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

// Shell patterns, in which * also matches a slash.
// clang-format off

static const char *const python_library_files[] = {
    "*/site-packages/*", "*/dist-packages/*", "*/lib/python3.*", "*/lib64/python3.*", "<frozen *",
    "*/torchinductor_*", "<eval_with_key>*", "*.pyx", NULL};

static const char *const python_plumbing_files[] = {
    "<frozen *", "*/lib*/python3.*/threading.py", "*/lib*/python3.*/runpy.py",
    "*/lib*/python3.*/contextlib.py", "*/lib*/python3.*/functools.py", "*/lib*/python3.*/multiprocessing/*",
    "*/lib*/python3.*/concurrent/futures/*", "*/lib*/python3.*/asyncio/*", "*/torch/_ops.py",
    "*/torch/_dynamo/eval_frame.py", "*/torch/_functorch/_aot_autograd/*",
    "*/torch/_functorch/aot_autograd.py", "*/torch/_inductor/output_code.py", "*/torch/_inductor/runtime/*",
    "*/torch/_inductor/utils.py", "*/torch/utils/_*", "*/triton/backends/*", "*/torch/autograd/function.py",
    "*/torch/autograd/__init__.py", "*/torch/autograd/graph.py",
    "*/jax/_src/core.py", "*/jax/_src/pjit.py", "*/jax/_src/interpreters/*", "*/jax/_src/traceback_util.py",
    "*/jax/_src/profiler.py",
    "*/numba/cuda/cudadrv/*", "*/numba/cuda/dispatcher.py",
    "*-packages/distributed/worker.py", "*-packages/distributed/worker_state_machine.py",
    "*-packages/distributed/threadpoolexecutor.py", "*-packages/distributed/utils.py",
    "*-packages/distributed/core.py", "*-packages/distributed/compatibility.py",
    "*-packages/distributed/nanny.py", "*-packages/distributed/process.py", "*-packages/distributed/cli/*",
    "*-packages/distributed/_concurrent_futures_thread.py",
    "*/dask/_task_spec.py", "*/dask/core.py", "*/dask/optimization.py", "*/dask/utils.py", "*/dask/cli.py",
    "*/ray/_private/workers/default_worker.py", "*/ray/_private/worker.py",
    "*/ray/_private/function_manager.py", "*/ray/util/tracing/tracing_helper.py",
    "*/dask/__main__.py", "*/tornado/*", "*/click/*", "*/toolz/*", "*-packages/cuflame/*", NULL};

static const char *const python_plumbing_functions[] = {
    "_call_impl", "*wrapper*", "*wrapped*", "decorate_*", "inner", "_fn", "fn", "_use_grad", "maybe_fallback",
    "<lambda>", "<listcomp>", "<genexpr>", NULL};

static const char *const native_library_files[] = {
    "", "/lib/*", "/lib64/*", "/usr/lib/*", "/usr/lib64/*", "/usr/local/lib/*", "/usr/local/cuda*",
    "/opt/nvidia/*", "*/site-packages/*", "*/dist-packages/*", "*/lib-dynload/*", "*/torchinductor_*",
    "*/.triton/*", "*/python", "*/python3", "*/python3.*[0-9t]", "*/libpython3*", "*/libffi*", "*/libc.so*",
    "*/libstdc++*", "*/libgomp*", "*/libcuda.so*", "*/libcudart*", "*/libcublas*", "*/libcudnn*",
    "*/libcufft*", "*/libcurand*", "*/libcusolver*", "*/libcusparse*", "*/libcutensor*", "*/libnccl*",
    "*/libtorch*", "*/libc10*", "*/libmpi.so*", "*/libmpi_mpifh*", "*/libmpi_usempi*", "*/libmpifort*",
    "*/libmpicxx*", "*/libopen-pal*", "*/openmpi/mca_*", "*/libuc[cpst].so*", "*/ucx/libuc*", "*/libfabric*",
    "*/libpthread*", "*/__triton_launcher*.so", "*/cuda_utils.*so", NULL};

// These are linked into the user's own program, but the user did not write them.
static const char *const native_plumbing_functions[] = {
    "_start", "__*", "std::*", "cuda[A-Z]*", "cudart::*", "cuda::*", "rmm::*", "libcudart_static_*",
    "pybind11::*", "c10::*", "*+0x*", "execute_native_thread_routine", NULL};

static const char *const landmarks[] = {
    "torch::autograd::Engine::thread_main", "torch::autograd::generated::*::apply",
    "torch::autograd::AccumulateGrad::apply", "torch::autograd::CopyBackwards::apply",
    "torch::autograd::CopySlices::apply", NULL};

static const char *const operators[] = {
    "at::_ops::*::call", "cudf::*", "cuml::*", "ML::*", "raft::*", "cub::*", "thrust::*", "cutlass::*",
    "Kokkos::*", "xla::gpu::*Thunk::ExecuteOnStream", NULL};

static const char *const entry_points[] = {
    "cublas[A-Z]*", "cudnn[A-Z]*", "cufft[A-Z]*", "curand[A-Z]*", "cusolver[A-Z]*", "cusparse[A-Z]*",
    "cutensor[A-Z]*", "nccl[A-Z]*", "stream_executor::gpu::CudaStream::Mem*", NULL};

// A Python frame's file and function, or a range's name.
static const char *const spills[][2] = {
    {"*/dask_cuda/device_host_file.py", "device_to_host"}, {"*/dask_cuda/device_host_file.py", "host_to_device"},
    {"*/dask_cuda/proxify_host_file.py", "*evict*"}, {"*/dask_cuda/proxy_object.py", "_pxy_deserialize"},
    {"*/distributed/spill.py", "*"}, {"*/cudf/core/buffer/spillable_buffer.py", "spill"},
    {"", "dask_cuda:SPILL_*"}, {"", "cudf_python-spill:Spill*"}};

// Words in the names of kernels that exchange data between GPUs, in any letter case: NCCL's, those of PyTorch's
// symmetric memory, vLLM's, SGLang's, TensorRT-LLM's, XLA's, NVSHMEM's, MSCCL++'s and DeepEP's.
static const char *const collective_words[] = {
    "nccl", "all_reduce", "allreduce", "all_gather", "allgather", "reduce_scatter", "reducescatter", "all_to_all",
    "alltoall", "cross_device_reduce", "multimem", "nvshmem", "mscclpp", "deep_ep::", NULL};

// Compilers name the compute that they fuse after the operations around it.
static const char *const fused_kernels[] = {"triton_*_fused_*", "*_fusion", "*_fusion_[0-9]*", NULL};

// By their full names.
static const char *const within_collectives[] = {"c10d::ProcessGroup*::runLoop*", "gloo::*", NULL};

static const char *const after_collectives[] = {
    "c10d::Reducer::finalize_backward*", "c10d::*Work::wait*", "c10d::*Work::synchronize*",
    "c10d::*BroadcastWork::finish*", NULL};

// clang-format on

static bool matches(const char *const *patterns, const char *text) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

// Inductor names what it generates by a hash, in whatever folder TORCHINDUCTOR_CACHE_DIR names.
static bool is_from_inductor(const char *path) {
    enum { HASH_LENGTH = 52 };
    const char *name = basename(path);
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LENGTH &&
           name[HASH_LENGTH] == '.';
}

static enum frame_role python_role(const struct frame *frame) {
    // torch.compile generates this one. Other code without a file is the user's, as from `python -c`.
    if (strcmp(frame->file, "<string>") == 0 && strcmp(frame->name, "launcher") == 0)
        return ROLE_PLUMBING;
    if (!matches(python_library_files, frame->file) && !is_from_inductor(frame->file))
        return ROLE_USER;
    bool plumbing =
        matches(python_plumbing_files, frame->file) || matches(python_plumbing_functions, frame->name);
    return plumbing ? ROLE_PLUMBING : ROLE_LIBRARY;
}

static enum frame_role native_role(const struct frame *frame, const char *name) {
    if (matches(landmarks, name))
        return ROLE_LANDMARK;
    if (matches(operators, name))
        return ROLE_OPERATOR;
    if (matches(entry_points, name))
        return ROLE_ENTRY_POINT;
    bool plumbing = matches(native_library_files, frame->file) || is_from_inductor(frame->file) ||
                    matches(native_plumbing_functions, name);
    return plumbing ? ROLE_PLUMBING : ROLE_USER;
}

bool frame_is_spill(const struct frame *frame) {
    for (size_t i = 0; i < sizeof spills / sizeof *spills; i++)
        if ((frame->kind == FRAME_PYTHON || frame->kind == FRAME_RANGE) &&
            fnmatch(spills[i][1], frame->name, 0) == 0 && fnmatch(spills[i][0], frame->file, 0) == 0)
            return true;
    return false;
}

// As in "all_reduce" or "oneShotAllReduce", but not in "small_reduce".
static bool has_word(const char *name, const char *word) {
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if (at == name || !islower((unsigned char)at[-1]) || isupper((unsigned char)*at))
            return true;
    return false;
}

bool frame_is_communication(const struct frame *frame) {
    if (frame->kind != FRAME_KERNEL)
        return false;
    // Only the kernel's own name counts, not its arguments' types.
    const char *end = frame->name + strcspn(frame->name, "<(");
    while (starts_with(end, "(anonymous namespace)"))
        end += 1 + strcspn(end + 1, "<(");
    char name[256];
    (void)snprintf(name, sizeof name, "%.*s", (int)(end - frame->name), frame->name);
    for (const char *const *word = collective_words; *word; word++)
        if (has_word(name, *word))
            return !matches(fused_kernels, name);
    return false;
}

enum collective_role frame_collective_role(const struct frame *frame) {
    if (frame->kind != FRAME_NATIVE)
        return frame_is_communication(frame) ? COLLECTIVE_WITHIN : COLLECTIVE_NONE;
    if (!starts_with(frame->name, "c10d::") && !starts_with(frame->name, "gloo::"))
        return COLLECTIVE_NONE;
    if (matches(within_collectives, frame->name))
        return COLLECTIVE_WITHIN;
    return matches(after_collectives, frame->name) ? COLLECTIVE_AFTER : COLLECTIVE_NONE;
}

bool thread_runs_collectives(const char *name) {
    return name && starts_with(name, "pt_gloo_");
}

bool frame_is_mpi_call(const struct frame *frame) {
    return frame->kind == FRAME_CALL && call_role_of(frame->name) == CALL_MPI;
}

bool profile_has_mpi_calls(const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++)
        if (frame_is_mpi_call(profile_frame(profile, id)))
            return true;
    return false;
}

bool frame_is_pageable_copy(const struct frame *frame) {
    return frame->kind == FRAME_COPY && strstr(frame->name, " pageable");
}

enum frame_role frame_role(const struct frame *frame, const char *short_name) {
    if (frame->kind == FRAME_PYTHON)
        return python_role(frame);
    return frame->kind == FRAME_NATIVE ? native_role(frame, short_name) : ROLE_LANDMARK;
}
