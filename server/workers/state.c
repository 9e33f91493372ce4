#include "server/workers/state.h"

void state_report(struct state *state, enum writer writer, int result, const struct error *error) {
    static const char *const works[WRITERS] = {"take deltas", "keep the history in order"};
    bool was_failing = atomic_exchange(&state->is_failing[writer], result < 0);
    if (result < 0 && !was_failing)
        error_print("cannot %s, and will keep trying: %s", works[writer], error->text);
    else if (result >= 0 && was_failing)
        error_print("can %s again", works[writer]);
}

void state_suspect(struct state *state, int64_t segment) {
    if (!segment)
        return;
    state->suspect_segment = segment;
    sem_post(&state->compactor_wakeup);
}
