// Finds the gaps in which a process was in MPI. A profile has the calls and the gaps, but not their order. So
// each call is put in the kind of gap that it fits best in all processes at once: one that is long enough,
// and that leaves them all with the same time of their own.
#pragma once

#include "stackmerge/analysis/attribution/time_use.h"

// Sets each sample's `mpi_ns`. Returns 0 or -ENOMEM.
int mpi_gaps_find(struct time_uses *uses);
