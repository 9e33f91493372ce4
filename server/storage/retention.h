// Keeps the history within its share of the disk.
#pragma once

#include "server/storage/database.h"

// Gives up detail in time, the oldest first, from the level that takes the most room. So each level comes to
// have an equal share, and reaches back four times as far as the one below. Totals stay, unless the top
// level alone is too large and cannot be joined: `*expired` counts the segments that were deleted for that.
int retention_enforce(struct database *database, int64_t *expired, struct error *error);
