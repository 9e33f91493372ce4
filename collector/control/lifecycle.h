// Ties recordings to the life of the process: its exit, an exec, a fork, another profiler's start. These wait
// for the GPU and for pushers, without holding the control lock meanwhile.
#pragma once

#include "collector/control/collector.h"

// With the lock: as collector_open, and sees to it that the recording is closed at exit.
int lifecycle_open(const struct settings *settings, struct recording **recording, struct error *error);
// With the lock: as collector_resume, which may take CUPTI for the first time.
int lifecycle_resume(struct error *error);
// With the lock, whenever an open recording may have taken CUPTI.
void lifecycle_watch(bool pushes);
// So that no recording opens once the process has begun to exit.
void lifecycle_watch_exit(void);

// Without it. Returns whether the fence was passed in time.
bool lifecycle_await_fence(uint64_t fence, int64_t limit_ns);
// Without it. Closes and frees the recording. Returns its whole profile for the caller to free, or NULL.
// Without `has_succeeded`, an out-of-memory error just before counts as fatal.
struct profile *lifecycle_close(struct recording *recording, bool has_succeeded);
