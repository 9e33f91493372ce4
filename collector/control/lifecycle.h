// The library's one lock, and the process's main recording: that of `cuflame run` and of cuflame_start.
#pragma once

#include "collector/control/recording.h"

#define EXPORT __attribute__((visibility("default")))

// Takes the lock. Fails in a child that was forked after CUDA had started, and once the process is exiting.
int lifecycle_enter(struct error *error);
// The same, but it also fails if that takes too long.
int lifecycle_enter_within(int64_t limit_ns, struct error *error);
// The same, but it also fails for a recording that a parent process opened. That may be NULL.
bool lifecycle_enter_for(const struct recording *recording);
void lifecycle_leave(void);
// Has the task run with the lock: now, or as soon as its holder leaves. It is always the same task.
void lifecycle_defer(void (*task)(void));

// These need the lock.
// As recorder_open, and sees to it that the recording is closed at exit.
int lifecycle_open(const struct settings *settings, struct recording **recording, struct error *error);
// Does nothing if the main recording is open, unless that awaits CUDA.
int lifecycle_start(const struct settings_overrides *overrides, struct error *error);
// NULL if it is not open.
struct recording *lifecycle_main(void);
// Hands the main recording over, to be closed.
struct recording *lifecycle_take_main(void);

// These must not have it.
// Opens the main recording so that it awaits CUDA, unless it has been started before. Warns of a failure.
void lifecycle_start_before_cuda(void);
// Returns whether the mark settled in time.
bool lifecycle_settle(uint64_t mark, int64_t limit_ns);
// Closes and frees the recording. Returns its whole profile for the caller to free, or NULL.
struct profile *lifecycle_close(struct recording *recording);
