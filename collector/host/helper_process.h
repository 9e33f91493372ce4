// Starts a program of ours that the profiled one does not notice: it is no child of that, so that no wait()
// returns it and no SIGCHLD comes. It has a session of its own, no environment, and only `input` of the
// descriptors.
#pragma once

#include "base/error.h"

// For a file thread that is apart. The program must end when `input`, its stdin, does.
int helper_process_start(const char *path, int input, struct error *error);
