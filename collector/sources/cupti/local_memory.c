#include "collector/sources/cupti/local_memory.h"

#include "base/hash.h"
#include "collector/launch/kernel_facts.h"
#include "collector/sources/cupti/client/api.h"

#include <stdatomic.h>

// The rare paths of sin and cos take 40 bytes in any kernel that calls them.
enum { MIN_BYTES = 64, SLOTS = 1 << 14, MAX_PROBES = 8 };

static _Atomic uint32_t examined[SLOTS]; // hashes of handles

static bool is_new(const void *handle) {
    uint64_t hash = hash_mix(0, (uintptr_t)handle);
    uint32_t key = (uint32_t)(hash >> 32) | 1;
    for (uint64_t at = hash % SLOTS, end = at + MAX_PROBES; at < end; at++) {
        uint32_t found = atomic_load_explicit(&examined[at % SLOTS], memory_order_relaxed);
        if (!found && atomic_compare_exchange_strong(&examined[at % SLOTS], &found, key))
            return true;
        if (found == key)
            break;
    }
    return false;
}

void local_memory_prefetch(const struct call *call) {
    __builtin_prefetch((const void *)&examined[hash_mix(0, (uintptr_t)calls_kernel(call)) % SLOTS]);
}

void local_memory_examine(const struct call *call, uint8_t device) {
    void *handle = calls_kernel(call);
    if (!handle || !is_new(handle))
        return;
    // A launch takes a function, or a kernel of no context in its place.
    int bytes = 0;
    if (cupti.function_attribute(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, handle) != CUDA_SUCCESS)
        cupti.kernel_attribute(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, handle, device);
    if (bytes >= MIN_BYTES && *call->kernel)
        kernel_facts_add(*call->kernel, USES_LOCAL_MEMORY);
}
