// What `cuflame run` tells the user once the command has ended: a summary or why there is none, and the
// report.
#pragma once

#include "run_folder.h"

struct run {
    const char *folder_as_given;
    char folder[PATH_MAX], notes[PATH_MAX];
    char id[RUN_ID_SIZE];
    bool traces, times_mpi;
};

void outcome_report(const struct run *run, int wait_status);
