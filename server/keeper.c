#include "clock.h"
#include "storage/fold.h"
#include "storage/inbox.h"
#include "storage/retention.h"
#include "storage/roll.h"
#include "workers.h"

#include <errno.h>

enum { BUSY_SHARES = 8 }; // of the inbox: with less in it, the rest can wait for the next round

static int count_inbox(struct state *state, struct database *database, struct error *error) {
    database_begin(database, true);
    int64_t bytes = inbox_size(database);
    if (database->result == 0)
        state->inbox_bytes = bytes;
    inbox_forget_senders(database);
    return database_end(database, error);
}

// Returns 1 if there is more to do at once. Each step is tried whatever became of the others, since one may
// make the room that another lacks.
static int tidy(struct state *state, struct database *database) {
    struct error errors[4];
    int64_t expired = 0;
    int results[4];
    results[0] = fold_inbox(database, &errors[0]);
    results[1] = count_inbox(state, database, &errors[1]);
    results[2] = roll_up(database, &errors[2]);
    results[3] = retention_enforce(database, &expired, &errors[3]);
    size_t worst = 0;
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        if (results[i] == -EBADMSG)
            error_print("%s", errors[i].text);
        else if (results[i] < 0 && results[worst] >= 0)
            worst = i;
    }
    state_report(state, WRITER_KEEPER, results[worst] == -EBADMSG ? 0 : results[worst], &errors[worst]);
    if (expired && !state->expired_pieces)
        error_print(
            "the totals alone fill the data folder, so the oldest are being deleted; raise --max-disk");
    state->expired_pieces += expired;
    return results[worst] >= 0 &&
           (results[0] > 0 || state->inbox_bytes > state->storage.inbox_bytes / BUSY_SHARES);
}

void keeper_run(struct state *state, struct database *database) {
    while (!state->is_stopping) {
        // One fold for each window, so that a window has few pieces.
        struct timespec until = clock_deadline(level_window_ns(FINEST));
        if (!tidy(state, database))
            (void)sem_clockwait(&state->keeper_bell, CLOCK_MONOTONIC, &until);
    }
}
