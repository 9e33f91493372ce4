#include "execs.h"

#include <stdatomic.h>

enum { SLOTS = 1 << 16, KIND_BITS = 3, TRACING_BITS = 2, MAX_RECORDS = UINT32_MAX >> KIND_BITS };

static _Atomic uint64_t slots[SLOTS];    // the id, above the records and the kind
static _Atomic uint32_t tracings[SLOTS]; // the opening, above the enum
static _Atomic uint32_t traced[SLOTS];

struct exec execs_find(uint32_t id) {
    uint64_t slot = atomic_load_explicit(&slots[id % SLOTS], memory_order_relaxed);
    return slot >> 32 == id ? (struct exec){slot % (1 << KIND_BITS), (uint32_t)slot >> KIND_BITS}
                            : (struct exec){EXEC_UNKNOWN, 0};
}

void execs_note(uint32_t id, struct exec exec) {
    uint32_t records = exec.body_records < MAX_RECORDS ? exec.body_records : MAX_RECORDS;
    slots[id % SLOTS] = (uint64_t)id << 32 | records << KIND_BITS | exec.kind;
}

bool execs_note_tracing(uint32_t id, uint32_t opening, enum tracing tracing) {
    uint32_t now = opening << TRACING_BITS | tracing;
    uint32_t before = atomic_exchange(&tracings[id % SLOTS], now);
    return before != now && before != (opening << TRACING_BITS | NOT_REPLAYED);
}

void execs_begin_traced(uint32_t id, uint32_t correlation_id) {
    traced[id % SLOTS] = correlation_id;
}

void execs_end_replay(uint32_t id, uint32_t correlation_id) {
    atomic_compare_exchange_strong(&traced[id % SLOTS], &correlation_id, 0);
}

uint32_t execs_traced_under_way(uint32_t id) {
    return traced[id % SLOTS];
}
