#include "base/clock.h"
#include "exporters/receive/delta.h"
#include "server/storage/inbox.h"
#include "server/workers/workers.h"

#include <errno.h>

#define MAX_BATCH_NS (50 * MILLISECOND)
// Two years of nanoseconds. Without a limit, one delta could make every total overflow.
#define MAX_TOTAL (INT64_C(1) << 56)

enum { MAX_BATCH = 64, COMPACTOR_SHARES = 4 };

struct arrival {
    struct work_item *item;
    struct profile *delta;
    struct delta_id id;
    enum delta_outcome outcome;
};

static void finish(struct state *state, struct arrival *arrival) {
    state->delta_counts[arrival->outcome]++;
    profile_free(arrival->delta);
    work_queue_put(&state->answered, arrival->item);
}

// Returns whether it is fit to be written. If not, it has been answered.
static bool read_arrival(struct state *state, struct arrival *arrival, struct work_item *item) {
    *arrival = (struct arrival){.item = item, .delta = profile_new(NULL)};
    struct error error;
    int result = arrival->delta
                     ? delta_read(arrival->delta, &arrival->id, item->body.data, item->body.size, &error)
                     : error_from_code(&error, -ENOMEM);
    if (result == 0 && profile_largest_total(arrival->delta) > MAX_TOTAL)
        result = error_set(&error, -ERANGE, "a metric, a series or a count in it adds up to over 2^56");
    if (result == 0)
        return true;
    arrival->outcome = result == -ENOMEM ? DELTA_DEFERRED : DELTA_REFUSED;
    if (result == -ENOMEM)
        answer_busy(&item->answer, error.text);
    else
        answer_with_text(&item->answer, result == -EFBIG ? 413 : 400, error.text);
    finish(state, arrival);
    return false;
}

static void write_batch(struct state *state, struct database *database, struct arrival *batch, size_t count) {
    int64_t limit = state->storage.inbox_bytes;
    database_begin(database, true);
    int64_t before = state->inbox_bytes; // the compactor sets it while it holds the same lock
    int64_t bytes = before;
    for (struct arrival *arrival = batch; arrival < batch + count; arrival++) {
        arrival->outcome = bytes >= limit ? DELTA_DEFERRED
                           : inbox_add(database, arrival->delta, &arrival->id, arrival->item->body)
                               ? DELTA_ADDED
                               : DELTA_REPEATED;
        bytes += arrival->outcome == DELTA_ADDED ? (int64_t)arrival->item->body.size : 0;
    }
    state->inbox_bytes = bytes; // after a failure too much, until the compactor's next round
    struct error error;
    int result = database_end(database, &error);
    state_report(state, WRITER_INGEST, result, &error);
    if (before < limit / COMPACTOR_SHARES && bytes >= limit / COMPACTOR_SHARES)
        sem_post(&state->compactor_wakeup);

    for (struct arrival *arrival = batch; arrival < batch + count; arrival++) {
        arrival->outcome = result < 0 ? DELTA_DEFERRED : arrival->outcome;
        arrival->item->answer.status = 204;
        if (arrival->outcome == DELTA_DEFERRED)
            answer_busy(&arrival->item->answer,
                        result < 0 ? error.text : "deltas are coming faster than they can be stored");
        if (arrival->outcome == DELTA_ADDED) {
            state->delta_bytes += (int64_t)arrival->item->body.size;
            tally_add(&state->tally, arrival->delta);
            job_board_hear(&state->board, arrival->delta);
        }
        finish(state, arrival);
    }
}

void ingest_run(struct state *state, struct database *database) {
    for (struct work_item *item; (item = work_queue_take(&state->deltas, true));) {
        struct arrival batch[MAX_BATCH];
        size_t count = 0;
        int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + MAX_BATCH_NS;
        while (item) {
            count += read_arrival(state, &batch[count], item);
            bool has_room = count < MAX_BATCH && clock_ns(CLOCK_MONOTONIC) < until_ns;
            item = has_room ? work_queue_take(&state->deltas, false) : NULL;
        }
        if (count)
            write_batch(state, database, batch, count);
    }
}
