// Exposed time: how long each kind of work ran alone, and how long with which others.
#pragma once

#include "stackmerge/model/vocabulary.h"

#include <stddef.h>
#include <stdint.h>

enum wait_rule {
    WAITS_HIDDEN,  // a call that waits while the GPU works does not count, so that the work shows as exposed
    WAITS_COUNTED, // it is a call like any other, as openvprof has it
    WAIT_RULES
};

// No ACTIVITY_WAIT is left in it.
unsigned exposure_state(unsigned state, enum wait_rule rule);

// By activity.
extern const char *const exposure_keys[ACTIVITY_WAIT];

struct exposure_name {
    char text[96];
};

// Such as "only kernels" or "kernels + HtoD copies".
struct exposure_name exposure_name(unsigned state);

struct exposure {
    struct exposure_row {
        unsigned state;
        int64_t ns[WAIT_RULES];
    } rows[STATES]; // longest first
    size_t count;
    int64_t communication_ns;
    int64_t exposed_communication_ns; // while no other kernel ran
};

// `states` has the time of each.
void exposure_build(struct exposure *exposure, const int64_t states[STATES]);
