// Brackets work that takes locks, ours or the loader's, where the program does not expect it.
// Meanwhile no signal handler runs on the thread, since one that exits would wait for those locks. And a fork
// waits, briefly, since its child would find the loader's lock held for ever. Do not nest these.
#pragma once

#include <signal.h>

// The part of slow_path_enter that keeps signal handlers off the thread. Restore the mask to end it.
void slow_path_hold_signals(sigset_t *saved);
// For less than a second. Unlike nanosleep, it is no cancellation point.
void slow_path_sleep(long ns);

// Call it once.
void slow_path_init(void);
void slow_path_enter(sigset_t *saved);
void slow_path_leave(const sigset_t *saved);
