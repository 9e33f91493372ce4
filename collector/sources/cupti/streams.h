// Where each stream's work has got to. For the collector thread.
#pragma once

#include "collector/sources/operation.h"

// For each finished operation. With programmatic dependent launch a kernel starts early, and waits within
// itself for the one before it: its start moves to that one's end, so that the time counts once.
void streams_take(struct operation *operation);
// When the latest work on the operation's stream ended, or 0.
int64_t streams_last_end(const struct operation *operation);
