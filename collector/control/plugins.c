#include "collector/control/plugins.h"

#include "collector/adapters/pools/pools.h"
#include "collector/adapters/products/cublas.h"
#include "collector/adapters/torch/annotator.h"
#include "collector/adapters/torch/autograd.h"
#include "collector/adapters/torch/backward.h"
#include "collector/adapters/torch/operators.h"
#include "collector/host/warn.h"
#include "collector/launch/memory_events.h"
#include "collector/launch/thread.h"
#include "collector/sources/counters/counter_source.h"
#include "collector/sources/cupti/cupti_source.h"
#include "collector/sources/host/host_source.h"
#include "collector/sources/nvml/nvml_source.h"
#include "collector/stacks/julia/julia.h"
#include "collector/stacks/python/python.h"

const struct source *const sources[] = {&counter_source, &cupti_source, &nvml_source, &host_source, NULL};
static const struct runtime *const runtimes[] = {&julia_runtime, &python_runtime, NULL};
static const struct adapter *const adapters[] = {&torch_backward_adapter,
                                                 &torch_autograd_adapter,
                                                 &torch_modules_adapter,
                                                 &torch_inductor_adapter,
                                                 &torch_operators_adapter,
                                                 &cublas_adapter,
                                                 &cublas_lt_adapter,
                                                 &torch_pool_adapter,
                                                 &cupy_pool_adapter,
                                                 &rmm_pool_adapter,
                                                 NULL};
_Static_assert(sizeof adapters / sizeof *adapters <= MAX_ADAPTERS + 1, "adapter.c has room for them");

static bool has_adapters;

static void ignore_library(__attribute__((unused)) const char *name) {}

int plugins_find_runtime(struct error *error) {
    static struct runtime_stack stack;
    int result = thread_init(error);
    if (result == 0 && !has_adapters)
        capture_init(runtimes, ignore_library);
    const struct runtime *runtime = capture_runtime();
    if (runtime) { // its threads can be sampled only after a walk
        runtime->walk(&stack);
        runtime->release(&stack);
    }
    return result;
}

int plugins_init(struct error *error) {
    static bool has_checked_hooks;
    if (!has_checked_hooks && hooks_check(error) < 0)
        warn_user("%s", error->text);
    has_checked_hooks = true;
    int result = thread_init(error);
    if (result < 0)
        return result;
    capture_init(runtimes, adapters_note_library);
    for (enum pool pool = 0; pool < HOOKED_POOLS && !hook_is_allowed(HOOK_POOLS); pool++)
        memory_events_note_hook(pool, false);
    has_adapters = true;
    adapters_install(adapters);
    return 0;
}
