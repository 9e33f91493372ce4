// What `cuflame run` tells the user once the command has ended: a summary or why there is none, and the
// report.
#pragma once

#include "cli/inputs/run_marks.h"

// It ends the run's marks too.
void run_report_print(const struct run *run, int wait_status);
