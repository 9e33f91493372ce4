// How much of a job each of its processes was there for. Time counts by how much the job did in it, so that
// a rank's weight is the fraction of the job's work during which it was recording.
#pragma once

#include "stackmerge/model/profile.h"

struct stay {
    int64_t start_ns, end_ns; // Unix time
    double presence;          // from 0 to 1
};

// Sets each stay's presence. `own_ns` has what the job did in each of the profile's buckets.
void rank_weights_find(struct stay *stays, size_t count, const struct profile *profile, const double *own_ns);
