#include "collector/launch/budget/replays.h"

#include "base/hash.h"

#include <stdatomic.h>

enum { SETS = 1 << 12, WAYS = 8 };

static _Alignas(WAYS * sizeof(uintptr_t)) _Atomic uintptr_t graphs[SETS][WAYS];

// A full set most likely holds graphs that were destroyed long ago, so any of them may go.
void replays_note_counted(uintptr_t graph) {
    uint64_t hash = hash_mix(0, graph);
    _Atomic uintptr_t *ways = graphs[hash % SETS];
    for (int way = 0; way < WAYS; way++)
        if (ways[way] == graph)
            return;
    for (int way = 0; way < WAYS; way++)
        if (atomic_compare_exchange_strong(&ways[way], &(uintptr_t){0}, graph))
            return;
    ways[hash / SETS % WAYS] = graph;
}

bool replays_take(uintptr_t graph) {
    _Atomic uintptr_t *ways = graphs[hash_mix(0, graph) % SETS];
    for (int way = 0; way < WAYS && graph; way++)
        if (ways[way] == graph)
            return atomic_compare_exchange_strong(&ways[way], &(uintptr_t){graph}, 0);
    return false;
}
