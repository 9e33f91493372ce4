// Asking a dormant process for its status, or to record.
#pragma once

#include "cli/inputs/run_marks.h"

#include <sys/types.h>

// Adds its row, or with a `pid` of 0 those of all of this user's. Returns how many, or a negative errno with
// what to do instead.
int dormant_read_status(struct profile *into, pid_t pid, struct error *error);
// Returns a socket, or the same. The recording lasts until that is shut down; it becomes readable once the
// process has saved, or ended. `budget` may be NULL.
int dormant_begin_recording(pid_t pid, const struct run *run, const char *budget, struct error *error);
// Whether the process was started with an output folder that holds wherever one is.
bool dormant_find_folder(pid_t pid, char folder[PATH_MAX]);
