// Merges root segments under a new parent, so that any range of time is the sum of a few segments.
#pragma once

#include "server/storage/database.h"

// Rolls one interval, if a level has more than a few roots. Returns 1 if it did, 0 or a negative errno.
int roll_up(struct database *database, struct error *error);
// Puts the level's roots that share an interval of the next level with this time under one parent, or under
// several if they are too much for one. The top level is its own next. Returns by how many the roots have
// become fewer, or a negative errno.
int roll_interval(struct database *database, int64_t level, int64_t time_ns, struct error *error);
