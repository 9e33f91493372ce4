// Every stack and label set that a launching thread has met, for the life of the process.
//
// It is a profile without samples, whose native frames have no names yet: see struct code_address. Launching
// threads take the lock only for a new stack, and nobody may unwind, do I/O or call CUPTI while holding it.
#pragma once

#include "stackmerge/model/profile.h"

enum { MAX_CATALOG_STACKS = 1000000 };

// The caps on what one process records, here and in each of its profiles.
extern const struct profile_limits catalog_limits, recording_limits;

// The bits of a site's labels: a label set, and whether that stands for one with more labels.
enum { LABELS_ID = 0x7fff, LABELS_CUT = 0x8000 };

// Where a thread is, as ids in the catalog.
struct site {
    uint32_t stack;
    uint16_t labels;
};

// Returns 0 or -ENOMEM. Safe to call again.
int catalog_init(void);
struct profile *catalog_lock(void);
void catalog_unlock(void);
