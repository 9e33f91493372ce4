#include "collector/control/lock.h"

#include "base/clock.h"
#include "collector/host/slow_path.h"

#include <pthread.h>
#include <stdatomic.h>

struct interruptions {
    sigset_t signals;
    int cancel_state;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct interruptions holders_interruptions;
static void (*_Atomic deferred[DEFERRED_TASKS])(void);

static void hold_interruptions(struct interruptions *saved) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
    slow_path_hold_signals(&saved->signals);
}

static void allow_interruptions(const struct interruptions *saved) {
    pthread_sigmask(SIG_SETMASK, &saved->signals, NULL);
    pthread_setcancelstate(saved->cancel_state, NULL);
}

// pthread_mutex_timedlock goes by the system's clock, which may step.
static bool lock_within(int64_t limit_ns) {
    if (limit_ns == NO_TIME_LIMIT)
        return pthread_mutex_lock(&lock) == 0;
    for (int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + limit_ns; pthread_mutex_trylock(&lock) != 0;) {
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
            return false;
        slow_path_sleep(MILLISECOND / 10);
    }
    return true;
}

bool lock_acquire(int64_t limit_ns) {
    struct interruptions saved;
    hold_interruptions(&saved);
    bool is_held = lock_within(limit_ns);
    if (is_held)
        holders_interruptions = saved;
    else
        allow_interruptions(&saved);
    return is_held;
}

static void run_deferred(void) {
    while ((deferred[DEFERRED_DRIVER_START] || deferred[DEFERRED_TAKE_BACK]) &&
           pthread_mutex_trylock(&lock) == 0) {
        for (int which = 0; which < DEFERRED_TASKS; which++) {
            void (*task)(void) = atomic_exchange(&deferred[which], NULL);
            if (task)
                task();
        }
        pthread_mutex_unlock(&lock);
    }
}

void lock_release(void) {
    struct interruptions saved = holders_interruptions;
    pthread_mutex_unlock(&lock);
    run_deferred();
    allow_interruptions(&saved);
}

void lock_defer(enum deferred which, void (*task)(void)) {
    struct interruptions saved;
    hold_interruptions(&saved);
    deferred[which] = task;
    run_deferred();
    allow_interruptions(&saved);
}
