// How long a lane's median step takes.
//
// The mean is exact, since each operation and gap has its stack. For the median, each stretch of buckets is
// compared with what the same launches take on average, which needs no boundary between steps.
#pragma once

#include "stackmerge/timeline/phases/lane.h"

// The lane has a loop, and its samples their phases. `overlap` is its GPU time divided by its busy time.
// Returns 0 or -ENOMEM.
int step_time_measure(const struct lane *lane, double overlap, struct steps *steps);
