// What `cuflame run` tells the user once the command has ended: a summary or why there is none, and the
// report.
#pragma once

#include "run_marks.h"

// It ends the run's marks too.
void outcome_report(const struct run *run, int wait_status);
