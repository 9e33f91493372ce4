// PyTorch, with torch.compile and Gloo.
#include "stackmerge/rules/familiar_name.h"
#include "stackmerge/rules/framework.h"

#include <fnmatch.h>
#include <string.h>

// Inductor names what it generates by a hash of 52 characters, in whatever folder TORCHINDUCTOR_CACHE_DIR
// names.
#define TIMES_3(text) text text text
#define TIMES_17(text) TIMES_3(text text text text text) text text
#define INDUCTOR_FILE "*/c" TIMES_3(TIMES_17("[a-z2-7]")) ".*"

// at::_ops::add_Tensor::call becomes at::add. An operator's name is in lower case, and what follows with a
// capital names the overload.
static void rename_function(char *name) {
    if (fnmatch("at::_ops::?*::call", name, 0) == 0) {
        name_cut(name + strlen("at::"), name + strlen("at::_ops::"));
        name[strlen(name) - strlen("::call")] = '\0';
        char *capital = strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (capital && capital[-1] == '_')
            capital[-1] = '\0';
    } else if (fnmatch("torch::autograd::?*::apply", name, 0) == 0) {
        name[strlen(name) - strlen("::apply")] = '\0';
        name_cut(name, strrchr(name, ':') + 1);
    } else if (strcmp(name, "torch::autograd::Engine::thread_main") == 0) {
        name_cut(name, "autograd backward");
    }
}

const struct framework pytorch_framework = {.rules = {
    [PYTHON_LIBRARY_FILES] = PATTERNS("*/torchinductor_*", INDUCTOR_FILE, "<eval_with_key>*"),
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/torch/_ops.py", "*/torch/_dynamo/eval_frame.py",
        "*/torch/_functorch/_aot_autograd/*", "*/torch/_functorch/aot_autograd.py",
        "*/torch/_inductor/output_code.py", "*/torch/_inductor/runtime/*", "*/torch/_inductor/utils.py",
        "*/torch/utils/_*", "*/torch/autograd/function.py", "*/torch/autograd/__init__.py",
        "*/torch/autograd/graph.py"),
    [NATIVE_LIBRARY_FILES] = PATTERNS("*/torchinductor_*", INDUCTOR_FILE, "*/libtorch*", "*/libc10*"),
    [PYTHON_PLUMBING_FUNCTIONS] = PATTERNS("_call_impl", "_use_grad", "maybe_fallback"),
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("c10::*"),
    [LANDMARKS] = PATTERNS("torch::autograd::Engine::thread_main", "torch::autograd::generated::*::apply",
        "torch::autograd::AccumulateGrad::apply", "torch::autograd::CopyBackwards::apply",
        "torch::autograd::CopySlices::apply"),
    [OPERATORS] = PATTERNS("at::_ops::*::call"),
    [WITHIN_COLLECTIVES] = PATTERNS("c10d::ProcessGroup*::runLoop*", "gloo::*"),
    [AFTER_COLLECTIVES] = PATTERNS("c10d::Reducer::finalize_backward*", "c10d::*Work::wait*",
        "c10d::*Work::synchronize*", "c10d::*BroadcastWork::finish*"),
    [WAITS_FOR_RANKS] = PATTERNS("*/torch/distributed/distributed_c10d.py", "*",
        "*/torch/distributed/_functional_collectives.py", "*wait*"),
    [FUSED_KERNELS] = PATTERNS("triton_*_fused_*"),
    [PRODUCT_KERNELS] = PATTERNS("*conv_depthwise*", "triton_tem_*"),
    [MEMORY_BOUND_KERNELS] = PATTERNS("triton_poi_*", "triton_red_*", "triton_per_*", "*at::native::*CatArray*",
        "*at::native::*SoftMax*", "*softmax_warp_*", "*at::native::*_norm_*", "*at::native::*index*"),
    [ELEMENTWISE_KERNELS] = PATTERNS("*at::native::vectorized_elementwise_kernel*", "*at::native::elementwise_kernel*",
        "*at::native::unrolled_elementwise_kernel*", "*at::native::reduce_kernel*"),
    [KERNEL_SCOPES] = PATTERNS("at::native::"),
    [BACKWARD_THREADS] = PATTERNS("pt_autograd_*"),
    [COLLECTIVE_THREADS] = PATTERNS("pt_gloo_*"),
    [GENERATED_FRAMES] = PATTERNS("<string>", "launcher"),
    [COMPILATION] = PATTERNS("*/torch/_dynamo/convert_frame.py", "*", "*/torch/_inductor/compile_fx.py", "*compile*",
        "*/torch/_inductor/codecache.py", "load*", "*/torch/_inductor/async_compile.py", "*",
        "*/torch/_inductor/runtime/benchmarking.py", "*", "*/torch/_inductor/runtime/triton_heuristics.py", "*tun*",
        "*/torch/_inductor/runtime/triton_heuristics.py", "*precompile*", "*/torch/utils/cpp_extension.py", "*",
        "*/libtorch_cuda.so", "*at::native::*_plans*"),
    [WAITS_FOR_LOADER] = PATTERNS("*/torch/utils/data/dataloader.py", "_get_data"),
    [LOADS_DATA] = PATTERNS("*/torch/utils/data/dataloader.py", "_next_data"),
    [OPTIMIZER_STEPS] = PATTERNS("*/torch/optim/*", "step"),
    [UPDATE_RANGES] = PATTERNS("Optimizer.step#*"),
    [MODEL_CALLS] = PATTERNS("*/torch/nn/modules/module.py", "_wrapped_call_impl",
        "*/torch/nn/modules/module.py", "_call_impl", "*/torch/autograd/__init__.py", "*"),
    [MODULE_BODIES] = PATTERNS("*.py", "forward"),
    [CLOSURES] = PATTERNS("*", "*closure*"),
    [BACKWARD_CALLS] = PATTERNS("*/torch/autograd/graph.py", "_engine_run_backward"),
    [GRAPH_CAPTURES] = PATTERNS("*/torch/_inductor/cudagraph_trees.py", "*",
        "*/torch/cuda/graphs.py", "make_graphed_callables"),
    [RECOMPUTATIONS] = PATTERNS("*/torch/utils/checkpoint.py", "recompute_fn", "*/torch/utils/checkpoint.py", "backward"),
    [HOST_LAUNCHED_FILES] = PATTERNS("*/libtorch_cuda.so", "*/libtorch_cuda_linalg.so", "*/libtorch_python.so"),
    [COMPILED_FILES] = PATTERNS(INDUCTOR_FILE),
    [CHECKPOINT_FILES] = PATTERNS("*/torch/utils/checkpoint.py"),
    [OPTIMIZER_FILES] = PATTERNS("*/torch/optim/*", "*/torch/nn/utils/clip_grad.py", "*/torch/amp/grad_scaler.py"),
    [MAKES_PARAMETERS] = PATTERNS("*/torch/nn/modules/*", "__init__", "*/torch/nn/modules/module.py", "_apply",
        "*/torch/nn/modules/module.py", "load_state_dict", "*/torch/nn/parameter.py", "*", "*/torch/serialization.py", "*",
        "*/safetensors/*", "*", "*/transformers/*", "from_pretrained", "*/transformers/core_model_loading.py", "*",
        "*/transformers/modeling_utils.py", "*load*", "*/accelerate/utils/modeling.py", "*",
        "*/torch/distributed/fsdp/*", "*init*", "*/torch/distributed/fsdp/*", "*unshard*",
        "*/torch/distributed/fsdp/*", "*all_gather*"),
    [MAKES_GRADIENTS] = PATTERNS("*/torch/nn/parallel/distributed.py", "_ddp_init_helper",
        "*/torch/nn/parallel/distributed.py", "_pre_forward"),
    [GROWING_CACHE_FILES] = PATTERNS("*/transformers/cache_utils.py"),
    [WRAPPED_MODULES] = PATTERNS("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module",
        "DistributedDataParallel", "DataParallel"),
}, .rename = rename_function, .files = "*-packages/torch/*", .advice = {
    [ADVICE_FUSE] = ("Use larger batches, or torch.compile(mode=\"reduce-overhead\"), which fuses kernels and replays "
        "them as a CUDA graph."),
    [ADVICE_FUSE_COMPILED] = ("Use larger batches, or give torch.compile mode=\"reduce-overhead\", which replays a "
        "CUDA graph."),
    [ADVICE_FUSE_REPLAYED] = "These run outside the part that is replayed. Move them into it, or use larger batches.",
    [ADVICE_PIN] = "Use pin_memory=True in the DataLoader or Tensor.pin_memory(), and copy with non_blocking=True.",
    [ADVICE_COMPILE_ONCE] = ("Pad the inputs to a few fixed shapes, or give torch.compile dynamic=True. "
        "TORCH_LOGS=recompiles says what changes."),
    [ADVICE_TENSOR_CORES] = ("Use torch.autocast(\"cuda\", torch.bfloat16), or allow TF32 with "
        "torch.set_float32_matmul_precision(\"high\")."),
    [ADVICE_TENSOR_CORES_FOR_CONVOLUTIONS] = ("Use torch.autocast(\"cuda\", torch.bfloat16), or allow TF32 with "
        "torch.backends.cudnn.allow_tf32 = True."),
    [ADVICE_FUSE_PASSES] = "Give this code to torch.compile, which fuses them.",
    [ADVICE_LEAK] = ("Something keeps these tensors, such as a list, or a kept loss with its graph. Keep .item() or "
        ".detach().cpu() in their place."),
    [ADVICE_USE_LESS_MEMORY] = ("Use smaller batches with gradient accumulation, torch.autocast, or activation "
        "checkpoints; without training, torch.inference_mode()."),
}};
