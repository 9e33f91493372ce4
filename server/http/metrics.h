// The server's counters, in Prometheus's text format.
#pragma once

#include "server/workers/state.h"

#include <stdio.h>

void metrics_write(FILE *out, struct state *state, size_t connections);
