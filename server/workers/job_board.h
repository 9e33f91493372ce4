// The processes that the server has heard of, with their latest heartbeats, and what it has worked out for
// each job. It is only in memory: the surveyor fills it from the history at each start. Any thread may call
// these.
#pragma once

#include "stackmerge/analysis/status/status.h"

#include <pthread.h>

// What takes a job's whole profile to know.
struct digest {
    uint64_t job;     // the key: a hash of its id
    uint64_t version; // job_version, when it was made
    int64_t made_ns;  // monotonic
    int64_t step_ns, idle_ns, wasted_ns;
    char title[96], line[320]; // of its first finding, or ""
    struct number_text stake;
};

struct job_board {
    pthread_mutex_t lock;
    struct profile *roster;
    struct table digests;
    _Atomic int64_t heartbeat_ns, viewed_ns; // monotonic: when one last came, and the list was last asked for
};

// Returns 0 or -ENOMEM; call job_board_free after either.
int job_board_init(struct job_board *board);
void job_board_free(struct job_board *board);
// A heartbeat counts as of its arrival, so that the sender's clock does not matter.
void job_board_hear(struct job_board *board, const struct profile *delta);
// For a profile from the history.
void job_board_recall(struct job_board *board, const struct profile *profile);
// Gives the profile's processes their latest heartbeats.
void job_board_refresh(struct job_board *board, struct profile *profile);
// As status_build, for the present.
int job_board_status(struct job_board *board, struct status *status);

// It changes when the job has more to digest.
uint64_t job_version(const struct status_job *job);
// Only the key is set if there is none.
struct digest job_board_digest(struct job_board *board, const struct status_job *job);
void job_board_set_digest(struct job_board *board, const struct digest *digest);
