// Sorts the inbox's deltas into intervals of time.
#pragma once

#include "server/storage/database.h"

// Replaces the oldest deltas, as many as fit in memory, by a segment of the first level and its child for
// each interval. Returns 1 if it left some in the inbox, 0 if none, or a negative errno.
int fold_inbox(struct database *database, struct error *error);
