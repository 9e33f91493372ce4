// Threads of cuflame's own, within the profiled process.
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

// The thread receives no signals. Pages of its stack that it does not touch cost nothing. `name` must last.
int background_thread_start(pthread_t *thread, const char *name, size_t stack_bytes, void *(*run)(void *),
                            void *argument, struct error *error);
// For background_thread_wait. Before glibc 2.30, a condition variable can be given its clock only as it is
// made.
void background_thread_init_condition(pthread_cond_t *changed);
// As pthread_cond_wait, but the thread cannot be cancelled in it. False once the monotonic deadline has
// passed.
bool background_thread_wait(pthread_cond_t *changed, pthread_mutex_t *lock, const struct timespec *deadline);
// As gettid, which came with glibc 2.30.
pid_t current_thread_id(void);
