#include "base/clock.h"
#include "server/storage/fold.h"
#include "server/storage/inbox.h"
#include "server/storage/retention.h"
#include "server/storage/roll.h"
#include "server/storage/schema.h"
#include "server/workers/old_glibc.h"
#include "server/workers/workers.h"

#include <errno.h>

enum { BUSY_SHARES = 8 }; // of the inbox: with less in it, the rest can wait for the next round

static int count_inbox(struct state *state, struct database *database, struct error *error) {
    database_begin(database, true);
    int64_t bytes = inbox_size(database);
    if (database->result == 0)
        state->inbox_bytes = bytes;
    inbox_forget_senders(database);
    // Behind a health check, no delta would come to show that the trouble is over.
    bool probes = state->is_failing[WRITER_INGEST];
    if (probes)
        schema_touch(database);
    int result = database_end(database, error);
    if (probes && result == 0)
        state_report(state, WRITER_INGEST, 0, error);
    return result;
}

// Its id may be another segment's by now, so it is read again.
static int check_suspect(struct state *state, struct database *database, struct error *error) {
    struct segments found = {0};
    database_begin(database, false);
    segments_list(database, &found, SEGMENTS_WHERE "id = ? AND level != ?",
                  NUMBERS(atomic_exchange(&state->suspect_segment, 0), DAMAGED));
    int result = database_end(database, error);
    struct profile *profile = NULL;
    if (result == 0 && found.count)
        result = segment_load(database, found.all, &profile, error);
    profile_free(profile);
    segments_free(&found);
    return result;
}

static int keep_to_cap(struct state *state, struct database *database, struct error *error) {
    int64_t expired = 0;
    int result = retention_enforce(database, &expired, error);
    if (expired && !state->expired_segments)
        error_print(
            "the totals alone fill the data folder, so the oldest are being deleted; raise --max-disk");
    state->expired_segments += expired;
    return result;
}

struct round {
    struct error error, first_error;
    int failure;
};

// Returns the result. A damaged segment has been set aside, so that is no lasting failure.
static int note(struct round *round, int result) {
    if (result == -EBADMSG) {
        error_print("%s", round->error.text);
    } else if (result < 0 && !round->failure) {
        round->failure = result;
        round->first_error = round->error;
    }
    return result;
}

// Returns whether there is more to do at once. Each step is tried whatever became of the others, since one
// may make the room that another lacks.
static bool tidy(struct state *state, struct database *database) {
    struct round round = {0};
    note(&round, check_suspect(state, database, &round.error));
    bool left_some = note(&round, fold_inbox(database, &round.error)) > 0;
    note(&round, count_inbox(state, database, &round.error));
    do
        note(&round, keep_to_cap(state, database, &round.error));
    while (!state->is_stopping && note(&round, roll_up(database, &round.error)) > 0);
    state_report(state, WRITER_COMPACTOR, round.failure, &round.first_error);
    return !round.failure && (left_some || state->inbox_bytes > state->storage.inbox_bytes / BUSY_SHARES);
}

void compactor_run(struct state *state, struct database *database) {
    while (!state->is_stopping) {
        // One fold for each interval, so that an interval has few segments.
        struct timespec until = clock_deadline(level_interval_ns(FINEST));
        if (!tidy(state, database))
            old_glibc_sem_wait(&state->compactor_wakeup, &until);
    }
}
