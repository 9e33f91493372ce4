// What a recorded launch stands for, when not every launch is recorded.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sample_weight {
    uint16_t weight;        // its own work and call count so many times; 0 if it is recorded only for another
    uint16_t window_weight; // the same for the gap before its work
    // Launches with the same number have no unrecorded launch between them. Odd between two windows.
    uint16_t window;
};

#define EXACT_WEIGHT ((struct sample_weight){1, 1, 0})

static inline bool sample_weight_is_between_windows(struct sample_weight sampling) {
    return sampling.window % 2;
}
