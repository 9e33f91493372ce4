// Who is there, and which of them make one job.
//
// A roster is a profile with the rows of processes and GPUs, and for each process only a token sample with
// the labels that place it. So it stays small however long they run.
#pragma once

#include "stackmerge/model/profile.h"

// Adds all of the profile's processes. Returns 0 or -ENOMEM.
int roster_add(struct profile *roster, const struct profile *profile);

// The roster's strings, or NULL.
struct roster_entry {
    const char *job_label, *rank, *worker;
    uint32_t job;
};

// A job is one start of ranks or workers that work together, as in job_runs.h, with the other processes of
// their runs. Any other run is a job of its own.
struct jobs {
    struct roster_entry *by_process;
    uint32_t *firsts; // by job: its earliest process, whose id stands for it
    uint32_t count;
};

// Returns 0 or -ENOMEM; call jobs_free after either.
int jobs_find(struct jobs *jobs, const struct profile *roster);
void jobs_free(struct jobs *jobs);

enum kinship {
    ONE_JOB,        // or its restarts: a launcher's, a cluster's, or those of a program that records itself
    ONE_PROGRAM,    // in several runs, which whoever merges them may well take for one
    UNRELATED_JOBS, // of other commands, or with other labels "job"
};

enum kinship jobs_kinship(const struct jobs *jobs, const struct profile *roster);
