// What the server's threads share.
#pragma once

#include "jobs.h"
#include "storage/database.h"
#include "tally.h"

#include <semaphore.h>
#include <stdatomic.h>

enum delta_outcome { DELTA_ADDED, DELTA_REPEATED, DELTA_REFUSED, DELTA_DEFERRED, DELTA_OUTCOMES };
enum query_outcome { QUERY_ANSWERED, QUERY_FAILED, QUERY_DEFERRED, QUERY_OUTCOMES };
enum writer { WRITER_INTAKE, WRITER_KEEPER, WRITERS };

struct state {
    struct storage storage;
    struct jobs deltas, queries, answered;
    sem_t keeper_bell;
    atomic_bool is_stopping;
    atomic_bool is_failing[WRITERS]; // its last use of the database went wrong
    _Atomic int64_t suspect_piece;   // one that a reader found damaged, for the keeper to see to; or 0

    // Since the start.
    struct tally tally;
    _Atomic int64_t delta_counts[DELTA_OUTCOMES], query_counts[QUERY_OUTCOMES];
    _Atomic int64_t delta_bytes, query_ns, expired_pieces;
    _Atomic int64_t inbox_bytes;
};

// Says on stderr when a writer begins to fail, and when it works again.
void state_report(struct state *state, enum writer writer, int result, const struct error *error);
