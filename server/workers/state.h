// What the server's threads share.
#pragma once

#include "server/storage/database.h"
#include "server/workers/job_board.h"
#include "server/workers/tally.h"
#include "server/workers/work_queue.h"

#include <semaphore.h>
#include <stdatomic.h>

enum delta_outcome { DELTA_ADDED, DELTA_REPEATED, DELTA_REFUSED, DELTA_DEFERRED, DELTA_OUTCOMES };
enum query_outcome { QUERY_ANSWERED, QUERY_FAILED, QUERY_DEFERRED, QUERY_OUTCOMES };
enum writer { WRITER_INGEST, WRITER_COMPACTOR, WRITERS };

struct state {
    struct storage storage;
    struct work_queue deltas, queries, answered;
    sem_t compactor_wakeup, surveyor_wakeup;
    struct job_board board;
    atomic_bool is_stopping;
    atomic_bool is_failing[WRITERS]; // its last use of the database went wrong
    _Atomic int64_t suspect_segment; // one that a reader found damaged, for the compactor to see to; or 0

    // Since the start.
    struct tally tally;
    _Atomic int64_t delta_counts[DELTA_OUTCOMES], query_counts[QUERY_OUTCOMES];
    _Atomic int64_t delta_bytes, query_ns, expired_segments;
    _Atomic int64_t inbox_bytes;
};

// Says on stderr when a writer begins to fail, and when it works again.
void state_report(struct state *state, enum writer writer, int result, const struct error *error);
// Has the compactor see to a segment that could not be read, unless that is 0.
void state_suspect(struct state *state, int64_t segment);
