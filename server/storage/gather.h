// Adds up the segments of a plan.
#pragma once

#include "server/storage/plan.h"
#include "stackmerge/view/pattern.h"

struct choice {
    const struct label *labels; // as a selection's
    size_t label_count;
    struct patterns patterns;
    bool needs_processes;
    // For a reader who counts time from the processes' start, and is not to be told that they have not ended:
    // each lasts no longer than the range, and is complete.
    bool trims_processes;
};

// Uses up the bodies. The caller frees `*profile`. Returns 0, -ENOMEM, -EOVERFLOW or -EBADMSG.
int gather(struct profile **profile, struct plan *plan, const struct choice *choice, struct error *error);
