// Which processes worked together. A profile, and above all a server's, may hold several runs of one job, or
// runs without a job's name, whose ranks must not be compared with each other. docs/ranks.md has the rules.
#pragma once

#include "profile.h"

// One start of a job. Strings are the profile's.
struct attempt {
    const char *job; // NULL if it has no name, or if all jobs are taken as one
    const char *run; // of its first process, or ""
};

struct attempts {
    struct attempt *all;
    uint32_t count;
    uint32_t *by_labels; // for each label set that a sample has
};

// Returns 0 or -ENOMEM; call attempts_free after either.
int attempts_find(struct attempts *attempts, const struct profile *profile);
// Whether separate launchers' work is here, and not just as the ranks of one job. Also true without memory.
bool attempts_are_unrelated(const struct profile *profile);
void attempts_free(struct attempts *attempts);
