// The list of jobs, as JSON. docs/server.md has the members.
#pragma once

#include "server/workers/job_board.h"

// Returns 0 or -ENOMEM.
int job_list_write(FILE *out, struct job_board *board, const struct status *status);
