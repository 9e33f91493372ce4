// What the launcher of a parallel job says about this process, as labels.
#pragma once

#include "stackmerge/model/profile.h"

enum { LAUNCHER_LABELS = 3, MAX_LAUNCHER_VALUE = 64 };

// "" where no launcher says.
struct placement {
    char values[LAUNCHER_LABELS][MAX_LAUNCHER_VALUE];
};

// From the variables of torchrun, Open MPI, MPICH and Slurm.
void placement_read(struct placement *placement);
// Fills `labels` with rank, local_rank and job, as far as they are known, and returns how many.
size_t placement_labels(const struct placement *placement, struct label labels[LAUNCHER_LABELS]);
