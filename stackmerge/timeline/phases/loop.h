// Finds a lane's repeating step from how often each stack launches, and when.
//
// A profile has no single launches, only counts by bucket. What runs once a step has the step's count, and
// keeps pace with the rest of the step from bucket to bucket.
#pragma once

#include "stackmerge/timeline/phases/lane.h"

// Sets `loop`, and which units are in the step. Returns 0 or -ENOMEM.
int loop_find(struct lane *lane);
