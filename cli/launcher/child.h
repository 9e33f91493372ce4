// Running a command so that neither it nor our own parent can tell that we stand between them.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// Runs the command with our descriptors, signal dispositions and mask, and passes on the signals that are
// sent to us alone. Returns its wait status, or a negative errno if it could not be started.
// Those signals stay blocked afterwards, so that none cuts the summary short.
// Sets `was_cancelled` if it has ended on a signal that asks for that.
int child_run(char **argv, bool *was_cancelled, struct error *error);
// Ends this process the way the child ended.
__attribute__((noreturn)) void child_imitate_end(int wait_status);
