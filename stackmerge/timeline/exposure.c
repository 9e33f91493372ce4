#include "stackmerge/timeline/exposure.h"

#include <stdlib.h>
#include <string.h>

const char *const exposure_keys[ACTIVITY_WAIT] = {"kernel", "communication", "htod", "dtoh",
                                                  "dtod",   "ptop",          "call"};

unsigned exposure_state(unsigned state, enum wait_rule rule) {
    bool counts = (state & STATE_OF(ACTIVITY_WAIT)) && (rule == WAITS_COUNTED || !(state & STATE_DEVICE));
    return (state & ~STATE_OF(ACTIVITY_WAIT)) | (counts ? STATE_OF(ACTIVITY_CALL) : 0);
}

struct exposure_name exposure_name(unsigned state) {
    static const char *const names[ACTIVITY_WAIT] = {
        "kernels", "NCCL", "HtoD copies", "DtoH copies", "DtoD or memset", "PtoP copies", "host calls"};
    struct exposure_name name = {""};
    char *end = name.text;
    for (unsigned activity = 0; activity < ACTIVITY_WAIT; activity++)
        if (state & STATE_OF(activity))
            end = stpcpy(stpcpy(end, end > name.text               ? " + "
                                     : state == STATE_OF(activity) ? "only "
                                                                   : ""),
                         names[activity]);
    return name;
}

static int by_longest(const void *left, const void *right) {
    const struct exposure_row *a = left;
    const struct exposure_row *b = right;
    for (enum wait_rule rule = 0; rule < WAIT_RULES; rule++)
        if (a->ns[rule] != b->ns[rule])
            return a->ns[rule] > b->ns[rule] ? -1 : 1;
    return (int)a->state - (int)b->state;
}

void exposure_build(struct exposure *exposure, const int64_t states[STATES]) {
    memset(exposure, 0, sizeof *exposure);
    for (unsigned state = 1; state < STATES; state++) {
        for (enum wait_rule rule = 0; rule < WAIT_RULES; rule++)
            exposure->rows[exposure_state(state, rule)].ns[rule] += states[state];
        if (state & STATE_OF(ACTIVITY_COMMUNICATION)) {
            exposure->communication_ns += states[state];
            exposure->exposed_communication_ns += state & STATE_OF(ACTIVITY_KERNEL) ? 0 : states[state];
        }
    }
    for (unsigned state = 1; state < STATES; state++) {
        exposure->rows[state].state = state;
        if (exposure->rows[state].ns[WAITS_HIDDEN] || exposure->rows[state].ns[WAITS_COUNTED])
            exposure->rows[exposure->count++] = exposure->rows[state];
    }
    qsort(exposure->rows, exposure->count, sizeof *exposure->rows, by_longest);
}
