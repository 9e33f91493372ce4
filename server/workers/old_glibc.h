// What the server and libevent need of glibc, and 2.28 lacks.
#pragma once

#include <semaphore.h>
#include <time.h>

// As sem_wait, but no longer than until the monotonic deadline.
void old_glibc_sem_wait(sem_t *semaphore, const struct timespec *deadline);
