// Which processes worked together. An attempt is one start of a job, and a place is a rank within it. A
// profile, and above all a server's, may hold several runs of one job, or runs without a job's name, whose
// ranks must not be compared with each other. docs/ranks.md has the rules.
#pragma once

#include "stackmerge/model/profile.h"

// One start of a job. Strings are the profile's.
struct job_run {
    const char *job; // NULL if it has no name, or if all jobs are taken as one
    const char *run; // of its first process, or ""
};

struct job_runs {
    struct job_run *all;
    uint32_t count;
    uint32_t *by_labels; // for each label set that a sample has
};

// Returns 0 or -ENOMEM; call job_runs_free after either.
int job_runs_find(struct job_runs *job_runs, const struct profile *profile);
// Whether separate launchers' work is here, and not just as the ranks of one job. Also true without memory.
bool job_runs_are_unrelated(const struct profile *profile);
void job_runs_free(struct job_runs *job_runs);
