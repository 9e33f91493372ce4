// Stratified draws without a lock. Each launch takes a step along a line, and each whole unit of that line
// has one stretch that wins, at a random place. So a launch wins with a chance of exactly the stretch's
// length, whatever the pattern of the launches and however the steps change, and the wins are spread evenly.
#pragma once

#include "hash.h"

#include <stdbool.h>

#define LOTTERY_UNIT (UINT64_C(1) << 32)

// The step of a line on which `run` launches in a row win, out of `run` times `weight`.
static inline uint64_t lottery_step(uint32_t weight, uint32_t run) {
    return LOTTERY_UNIT / ((uint64_t)weight * run);
}

static inline bool lottery_wins(uint64_t seed, uint64_t position, uint64_t stretch) {
    return (uint32_t)(position - hash_mix(hash_mix(seed, position / LOTTERY_UNIT), seed)) < stretch;
}
