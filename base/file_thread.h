// Threads with a table of descriptors of their own, for use within the profiled process. The program may at
// any moment close every descriptor and reuse the numbers, or count on getting the lowest. What is opened
// here takes none of its numbers, cannot be closed by it, and is not inherited by its children. A job has no
// stderr.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct file_thread;

// For one client at a time. What a job leaves open is there for the next. NULL after a failure.
struct file_thread *file_thread_new(struct error *error);
// Waits for its job. It may be NULL.
void file_thread_free(struct file_thread *thread);
// Waits for the job before, but not for this one.
void file_thread_begin(struct file_thread *thread, void (*job)(void *argument), void *argument);
bool file_thread_is_busy(struct file_thread *thread);
// For its jobs: whether the kernel has allowed it a table of its own.
bool file_thread_is_apart(const struct file_thread *thread);
void file_thread_wait(struct file_thread *thread);
// Returns whether its job has ended in that time.
bool file_thread_wait_for(struct file_thread *thread, int64_t limit_ns);

// Says that this is the profiled process. Until then file_thread_run runs its jobs on the calling thread.
void file_thread_require(void);
// Between these two the calling thread keeps one for file_thread_run, rather than starting one for each job.
void file_thread_start(void);
void file_thread_stop(void);
// Runs a job that closes what it opens, and waits for it.
void file_thread_run(void (*job)(void *argument), void *argument);
