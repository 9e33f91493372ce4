#include "collector/adapters/torch/autograd.h"

#include "base/hash.h"
#include "collector/adapters/torch/backward.h"
#include "collector/adapters/torch/library.h"
#include "collector/adapters/torch/record_function.h"
#include "collector/host/redirect.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define NEXT_NUMBER "_ZN2at15sequence_number17get_and_incrementEv"

// Threads share a ring if their numbers are equal modulo RINGS. Pages that are not used cost no memory.
enum { RINGS = 16, RING_SIZE = 1 << 18 };

// Each entry is an origin, below 32 bits that tell its node from others in that place.
static _Atomic uint64_t *rings;
static void *_Atomic original;

static _Atomic uint64_t *entry_of(uint64_t thread, uint64_t number) {
    return &rings[thread % RINGS * RING_SIZE + number % RING_SIZE];
}

static uint64_t tag_of(uint64_t thread, uint64_t number) {
    return hash_mix(thread, number) << 32;
}

static uint64_t next_number(void) {
    uint64_t number = ((uint64_t (*)(void))atomic_load_explicit(&original, memory_order_relaxed))();
    uint32_t origin = adapter_is_allowed(HOOK_AUTOGRAD) ? adapter_forward_origin() : 0;
    if (origin) {
        uint64_t thread = record_function_current_thread();
        atomic_store_explicit(entry_of(thread, number), tag_of(thread, number) | origin,
                              memory_order_release);
    }
    return number;
}

// AccumulateGrad has no number, and runs straight after the node whose result it takes.
static void start_node(const struct record_function *record) {
    struct adapter_state *state = adapter_state();
    int64_t number = record_function_sequence(record);
    if (state && number >= 0) {
        uint64_t thread = record_function_forward_thread(record);
        uint64_t entry = atomic_load_explicit(entry_of(thread, (uint64_t)number), memory_order_acquire) ^
                         tag_of(thread, (uint64_t)number);
        state->node_origin = entry >> 32 ? 0 : (uint32_t)entry;
    }
    if (state)
        adapter_swap_origin(state->node_origin);
}

// A block may end on another thread, or after one that began before it.
static struct observer_context **start(struct observer_context **result,
                                       const struct record_function *record) {
    *result = NULL;
    if (!adapter_is_allowed(HOOK_AUTOGRAD))
        return result;
    if (record_function_forward_thread(record))
        start_node(record);
    else if (!record_function_is_async(record))
        *result = observer_context_new();
    if (*result)
        (*result)->value = adapter_start_scope(NULL, record_function_name(record));
    return result;
}

// The origin outlasts a node, since the engine then sums and adds up its results. But the hooks that follow
// AccumulateGrad, such as DDP's, work on many layers' gradients.
static void end(const struct record_function *record, const struct observer_context *context) {
    if (context)
        adapter_end_scope(context->value);
    uint32_t origin = record_function_forward_thread(record) ? adapter_swap_origin(0) : 0;
    if (origin && record_function_sequence(record) >= 0)
        adapter_swap_origin(insertion_new(insertion_stack(origin), BETWEEN_NODES));
}

static bool put_in_place(void) {
    void *function = objects_find_definition(NEXT_NUMBER);
    if (!function || !torch_backward_adapter.install() || !record_function_init())
        return false;
    void *memory = mmap(NULL, sizeof *rings * RINGS * RING_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    rings = memory;
    original = function;
    return record_function_observe((struct observer){start, end}) &&
           redirect_import(function, NEXT_NUMBER, (const void *)next_number, &original) &&
           redirect_functions(&(struct redirection){NEXT_NUMBER, function, (const void *)next_number}, 1);
}

// A thread that comes while another is at work does not wait, since that one may need a lock of its own.
static bool install(void) {
    static atomic_bool is_tried, has_failed;
    if (!torch_is_imported())
        return false;
    if (!atomic_exchange(&is_tried, true))
        has_failed = !put_in_place();
    return !has_failed;
}

const struct adapter torch_autograd_adapter = {
    HOOK_AUTOGRAD, TORCH_LIBRARY, install,
    "this PyTorch's backward pass will not show its forward lines, nor record_function its ranges", NULL};
