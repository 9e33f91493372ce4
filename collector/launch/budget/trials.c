#include "collector/launch/budget/trials.h"

#include "base/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { KEPT = 1024 };

// Where more end in a round, the older ones are overwritten. One that is all zero has been taken.
static _Atomic struct trial_result results[KEPT];
static _Atomic uint32_t ended;

void trial_begin(struct trial *trial, uint32_t length) {
    *trial = (struct trial){2 * length + 1, length, .ns = -clock_ns(CLOCK_MONOTONIC)};
}

// For times a, b and c, the sum is (b - a) - (c - b).
void trial_turn(struct trial *trial) {
    trial->ns += (trial->left ? 2 : -1) * clock_ns(CLOCK_MONOTONIC);
    if (!trial->left && llabs(trial->ns) < INT32_MAX)
        results[ended++ % KEPT] = (struct trial_result){(int32_t)trial->ns, trial->recorded};
}

bool trials_take(struct trial_result *result) {
    static uint32_t taken;
    while (taken != ended) {
        *result = atomic_exchange(&results[taken++ % KEPT], (struct trial_result){0});
        if (result->ns || result->recorded)
            return true;
    }
    return false;
}
