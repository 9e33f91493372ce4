// Which samples are of something that happens again and again. Warming up loads kernels, grows pools and
// copies weights, but from each stack only a few times.
#pragma once

#include "stackmerge/timeline/phases/stack_places.h"

struct repeats {
    struct stack_place *places; // by stack
    bool *recurs;               // by sample
};

// Returns 0 or -ENOMEM; call repeats_free after either.
int repeats_count(struct repeats *repeats, const struct profile *profile);
void repeats_free(struct repeats *repeats);
