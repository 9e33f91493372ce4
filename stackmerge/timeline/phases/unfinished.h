// A kernel and a gap count when they end. This adds those that a heartbeat shows to have gone on for long,
// under MARKER_UNFINISHED: a running kernel as busy time, and the gap of a process that is stuck or waits for
// other ranks as idle time. A hang is a pause.
#pragma once

#include "stackmerge/model/profile.h"

// For a copy with its phases as labels. Returns 0 or -ENOMEM.
int unfinished_add(struct profile *profile);
