#include "collector/sources/cupti/graphs/execs.h"

#include <stdatomic.h>

enum { SLOTS = 1 << 16, KIND_BITS = 3, MAX_RECORDS = UINT32_MAX >> KIND_BITS };

static _Atomic uint64_t slots[SLOTS]; // the id, above the records and the kind

struct exec execs_find(uint32_t id) {
    uint64_t slot = atomic_load_explicit(&slots[id % SLOTS], memory_order_relaxed);
    return slot >> 32 == id ? (struct exec){slot % (1 << KIND_BITS), (uint32_t)slot >> KIND_BITS}
                            : (struct exec){EXEC_UNKNOWN, 0};
}

void execs_note(uint32_t id, struct exec exec) {
    uint32_t records = exec.body_records < MAX_RECORDS ? exec.body_records : MAX_RECORDS;
    slots[id % SLOTS] = (uint64_t)id << 32 | records << KIND_BITS | exec.kind;
}
