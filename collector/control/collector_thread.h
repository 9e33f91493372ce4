// The thread on which all naming, joining and saving happens: it runs the rounds, and tasks between them.
// One thread at a time may start it, call it or stop it.
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <stdbool.h>

#define ROUND_NS (100 * MILLISECOND) // the longest wait between rounds

int collector_thread_start(struct error *error);
// Has the thread run `task`. Returns false if that takes too long; it may then still run.
bool collector_thread_call(void (*task)(void));
// Says how long is too long, from now on. Returns what it was.
int64_t collector_thread_limit_waits(int64_t limit_ns);
// Whether a task that took too long has still not ended.
bool collector_thread_is_late(void);
// As collector_thread_call, for a last task, after which the thread ends.
bool collector_thread_stop(void (*task)(void));
// Keeps it between two rounds, so that the process can be forked. False if it stays in one for too long.
bool collector_thread_hold(void);
void collector_thread_release(void);
// In the child, in place of the release.
void collector_thread_forget(void);

// Makes the next launch wait, briefly, until the process has a file in the run's folder.
void collector_thread_await_launch(void);
// For each launch and allocation, on its thread.
void collector_thread_note_launch(void);
