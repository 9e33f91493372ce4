// The labels that say where work ran, such as host, rank or a job's name, as against those that change from
// task to task. They have only a few values within a process.
#pragma once

#include "profile.h"

struct steady_keys {
    struct table keys;
};

// Returns 0 or -ENOMEM; call steady_keys_free after either. The profile must outlive it.
int steady_keys_init(struct steady_keys *steady, const struct profile *profile);
void steady_keys_free(struct steady_keys *steady);
// Keeps only those among that profile's `labels`, as a copier's `relabel`.
size_t steady_keys_keep(struct label *labels, size_t count, const void *steady);
