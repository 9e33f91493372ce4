// The lists of sources, runtimes and adapters. A new one is added in plugins.c.
#pragma once

#include "collector/sources/source.h"

// It ends in NULL.
extern const struct source *const sources[];

// Makes the launching threads' side ready: stacks, runtimes and adapters. Safe to call again.
int plugins_init(struct error *error);
