// A process that a signal ends makes no last report. Where that signal was a cancellation, the launcher
// reports in its place, so that the process is not taken for one that has crashed or hangs.
#pragma once

#include "cli/inputs/run_marks.h"

// For those of the run's processes on this host that are gone: into the folder, and to the server if there is
// one.
void cancellation_report(const struct run *run);
