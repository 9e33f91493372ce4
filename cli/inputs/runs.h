// The runs in an output folder.
#pragma once

#include "base/error.h"
#include "cli/inputs/input_file.h"
#include "stackmerge/model/profile.h"

// Adds the profiles of the run that started last, and of runs that overlap it in time, as the ranks of a job
// do when each has a `cuflame run` of its own. Says on stderr if it leaves older ones out.
int runs_read_latest(struct profile *into, const char *folder, struct error *error);
// Calls `visit` with the path of each of those profiles, until it fails. Returns a negative errno, or how
// many of their processes are known to have no profile.
typedef int runs_visitor(void *context, const char *path, struct error *error);
int runs_visit_latest(const char *folder, runs_visitor *visit, void *context, struct error *error);
// Adds the profiles of that run, which may be none. It passes over any file that it cannot read.
int runs_read(struct profile *into, enum input_depth depth, const char *folder, const char *run,
              struct error *error);
