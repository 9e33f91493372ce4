#include "collector/launch/kernel_facts.h"

#include "base/hash.h"

#include <stdatomic.h>
#include <string.h>

enum { BITS = 3, SLOTS = 1 << 14, MAX_PROBES = 64 };

static _Atomic uint64_t kernels[SLOTS]; // a name's hash, above its bits
static atomic_uint of_any;

// Adds the bits, and returns all that the kernel has.
static unsigned look_up(const char *kernel, unsigned bits) {
    uint64_t key = (hash_bytes(0, kernel, strlen(kernel)) | 1) << BITS;
    for (uint64_t at = key >> (BITS + 1), end = at + MAX_PROBES; at < end; at++) {
        uint64_t found = kernels[at % SLOTS];
        if (!found && (!bits || atomic_compare_exchange_strong(&kernels[at % SLOTS], &found, key | bits)))
            return bits;
        if (found >> BITS == key >> BITS)
            return (unsigned)((bits ? kernels[at % SLOTS] |= bits : found) - key);
    }
    return 0;
}

void kernel_facts_add(const char *kernel, unsigned facts) {
    look_up(kernel, facts);
    of_any |= facts;
}

unsigned kernel_facts_of(const char *kernel, unsigned asked) {
    return kernel_facts_of_any() & asked && kernel ? look_up(kernel, 0) & asked : 0;
}

unsigned kernel_facts_of_any(void) {
    return atomic_load_explicit(&of_any, memory_order_relaxed);
}
