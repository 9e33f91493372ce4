// Measures what windows cost. A trial times a run of one thread's launches that begins with a window, and
// then an equal run. Since windows begin at random launches, the two differ on average only by what was
// recorded in them, whether that slowed the host or the GPU.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What the first run had more than the second.
struct trial_result {
    _Alignas(uint64_t) int32_t ns;
    int32_t recorded; // launches
};

// One thread's. All zero while there is none.
struct trial {
    uint32_t left, length; // in launches: of both runs, and of one
    int64_t ns;
    int32_t recorded;
};

void trial_begin(struct trial *trial, uint32_t length);
void trial_turn(struct trial *trial);

// With each launch while `left` is not 0, from the one that begins it on.
static inline void trial_count(struct trial *trial, bool is_recorded) {
    trial->left--;
    if (trial->left == trial->length || !trial->left)
        trial_turn(trial);
    trial->recorded += !is_recorded || !trial->left ? 0 : trial->left > trial->length ? 1 : -1;
}

// For one thread at a time. Returns false if no more have ended.
bool trials_take(struct trial_result *result);
