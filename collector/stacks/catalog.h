// Every stack and label set that a launching thread has met, for the life of the process.
//
// It is a profile without samples, whose native frames have no names yet: see struct code_address. Launching
// threads take the lock only for a new stack, and nobody may unwind, do I/O or call CUPTI while holding it.
#pragma once

#include "profile.h"

// The caps on what one process records, here and in its profile.
extern const struct profile_limits recording_limits;

// Returns 0 or -ENOMEM. Safe to call again.
int catalog_init(void);
struct profile *catalog_lock(void);
void catalog_unlock(void);
