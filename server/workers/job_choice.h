// Choosing jobs from the history, by their processes and their time.
#pragma once

#include "server/storage/gather.h"
#include "stackmerge/analysis/status/status.h"

// All zero chooses nothing yet. The labels point into the jobs' status; the caller frees the array.
struct job_choice {
    struct label *labels;
    size_t label_count;
    struct time_span span; // it has no end while any of them runs
};

// These return 0 or -ENOMEM.
int job_choice_add(struct job_choice *choice, const struct status_job *job);
int job_choice_add_labels(struct job_choice *choice, const struct label *labels, size_t count);
// Their profile, with all that an analysis needs. The caller frees it. Returns what gather does.
int job_choice_gather(struct profile **profile, struct database *database, const struct job_choice *choice,
                      struct error *error);
