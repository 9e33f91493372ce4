// The labels that say where work ran, such as host, rank or a job's name, as against those that change from
// task to task. They have only a few values within a process.
#pragma once

#include "stackmerge/model/profile.h"

struct stable_labels {
    struct table keys;
};

// Returns 0 or -ENOMEM; call stable_labels_free after either. The profile must outlive it.
int stable_labels_init(struct stable_labels *stable, const struct profile *profile);
void stable_labels_free(struct stable_labels *stable);
// Keeps only those among that profile's `labels`, as a copier's `relabel`.
size_t stable_labels_keep(struct label *labels, size_t count, const void *stable);
