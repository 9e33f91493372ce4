// By how much recording may slow a program.
#pragma once

#include "base/error.h"

#define ENV_BUDGET "CUFLAME_BUDGET"
#define NO_TRACE_UNDER_BUDGET "a trace needs every launch, so it cannot go with a budget"

// Reads such as "1", "0.5" or "2%", whatever the locale, as a share of the time. NULL and "" give 0, for no
// budget. Returns 0 or -EINVAL.
int budget_read(const char *text, double *budget, struct error *error);
