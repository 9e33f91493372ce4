#include "server/workers/old_glibc.h"

#include "base/clock.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

#define POLL_NS (20 * MILLISECOND)

// NULL before glibc 2.30.
int wait_by_clock(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) __asm__("sem_clockwait")
    __attribute__((weak));

// A libevent that was built with a later glibc takes these from it, which would keep the program from
// starting on an older one. The server itself asks for no random numbers.
uint32_t arc4random(void);
void arc4random_buf(void *buffer, size_t size);
size_t copy_within(char *to, const char *from, size_t room) __asm__("strlcpy");

// sem_timedwait would not do, since a step of the system's clock moves its deadline.
void old_glibc_sem_wait(sem_t *semaphore, const struct timespec *deadline) {
    if (wait_by_clock) {
        wait_by_clock(semaphore, CLOCK_MONOTONIC, deadline);
        return;
    }
    int64_t deadline_ns = deadline->tv_sec * SECOND + deadline->tv_nsec;
    while (sem_trywait(semaphore) < 0 && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
}

void arc4random_buf(void *buffer, size_t size) {
    for (char *rest = buffer; size;) {
        ssize_t got = getrandom(rest, size, 0);
        if (got < 0 && errno != EINTR)
            __builtin_trap();
        rest += got > 0 ? got : 0;
        size -= got > 0 ? (size_t)got : 0;
    }
}

uint32_t arc4random(void) {
    uint32_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}

size_t copy_within(char *to, const char *from, size_t room) {
    if (room)
        *(char *)mempcpy(to, from, strnlen(from, room - 1)) = '\0';
    return strlen(from);
}
