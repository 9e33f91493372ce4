// The thread on which all naming, joining and saving happens. It receives no signals.
#pragma once

#include "recording.h"

// The thread owns `recording` from here on, and frees it even if starting fails.
int collector_thread_start(struct recording *recording, struct error *error);
// For each launch. The first waits, briefly, until the process has a file in the run's folder.
void collector_thread_note_launch(void);
// Has the thread run `wind_down`, which makes CUPTI hand over its last records, and then finish the
// recording. Returns false if that takes too long; the thread is then left to itself.
bool collector_thread_stop(void (*wind_down)(void));
