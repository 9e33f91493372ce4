#include "collector/launch/budget/classes.h"

#include <stdatomic.h>

enum {
    CLASSES = 1 << 14,
    // Until a duration is known, so many launches are recorded, then every second one of as many, and so on.
    UNKNOWN_LAUNCHES = 8,
};

struct class {
    _Atomic uint64_t mean_ns; // of a launch's operations together; 0 until one has ended
    _Atomic struct stratum_position latest;
    _Atomic uint32_t recorded, seen_unknown;
    uint64_t total_ns;
};

// Untouched pages of it cost no memory.
static struct class classes[CLASSES];

uint16_t classes_find(uint64_t class_key) {
    return (uint16_t)(class_key % (CLASSES - 1) + 1);
}

uint16_t classes_weight(uint16_t class, uint64_t ns_a_draw, uint16_t limit) {
    uint64_t mean_ns = atomic_load_explicit(&classes[class].mean_ns, memory_order_relaxed);
    // As most are, and without a division.
    if (mean_ns && (!ns_a_draw || (mean_ns < UINT32_MAX && mean_ns * limit <= ns_a_draw)))
        return limit;
    uint64_t weight = mean_ns ? ns_a_draw / mean_ns : classes[class].seen_unknown++ / UNKNOWN_LAUNCHES + 1;
    return weight < limit ? (uint16_t)(weight ? weight : 1) : limit;
}

struct draw classes_draw(uint16_t class, uint16_t weight, uint64_t seed) {
    struct stratum_position latest = classes[class].latest;
    while (!atomic_compare_exchange_weak(&classes[class].latest, &latest,
                                         stratified_draw_next(latest, weight, 1)))
        continue;
    latest = stratified_draw_next(latest, weight, 1);
    return stratified_draw_at(latest, stratified_draw_behind(latest, seed + class));
}

void classes_note_recorded(uint16_t class) {
    classes[class].recorded++;
}

void classes_note_duration(uint16_t class, int64_t ns) {
    struct class *row = &classes[class];
    uint32_t recorded = row->recorded;
    row->total_ns = recorded ? row->total_ns + (uint64_t)ns : 0;
    atomic_store_explicit(&row->mean_ns, recorded ? row->total_ns / recorded + 1 : 0, memory_order_relaxed);
}
