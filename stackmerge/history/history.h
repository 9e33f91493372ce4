// A profile that takes other profiles for ever, in bounded memory and with exact totals. When it grows too
// large it gives up detail: first in time, the oldest first; then that of a model's layers; then, of its
// lightest samples, the stacks, the labels that change within a process, and last the others.
#pragma once

#include "stackmerge/model/profile.h"

struct history {
    struct profile *profile; // changes when the history shrinks
    uint32_t size; // of samples and points together. As many label sets fit, and twice as many stack nodes
    uint32_t max_buckets;
    uint32_t allowance; // how far it may grow before it shrinks again
};

// `max_buckets` is at least 16. Returns 0 or -ENOMEM; call history_free after either.
int history_init(struct history *history, uint32_t size, uint32_t max_buckets);
void history_free(struct history *history);
// As profile_merge_shifted.
int history_add(struct history *history, const struct profile *from, int64_t shift_ns);
// After adding to `profile` directly: shrinks it if it has grown too large.
void history_bound(struct history *history);
// Shrinks it as if it had been made with this size. Returns 0 or -ENOMEM.
int history_shrink(struct history *history, uint32_t size);

// For one process's own profile, which keeps every stack and label: coarsens it to what a file should hold.
void history_trim(struct profile *profile);
