// Finds the stalls that are far longer than is usual where they happen: pauses, and those of warming up.
#pragma once

#include "stackmerge/timeline/phases/lane.h"

// Sets the long part of the lane's samples, once its loop is known. Returns 0 or -ENOMEM.
int long_stalls_find(struct lane *lane);
