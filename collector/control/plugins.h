// The lists of sources, runtimes and adapters. A new one is added in plugins.c.
#pragma once

#include "collector/sources/source.h"

// It ends in NULL.
extern const struct source *const sources[];

// Makes the launching threads' side ready: stacks, runtimes and adapters. Safe to call again.
int plugins_init(struct error *error);
// On a thread of the program: only as much of that as a heartbeat needs. It hooks nothing.
int plugins_find_runtime(struct error *error);
