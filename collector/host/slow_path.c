#include "collector/host/slow_path.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

// A fork and a slow path may each hold something that the other needs, such as the GIL, so neither waits for
// long.
enum { WAIT_STEP_NS = 100000, MAX_WAIT_STEPS = 1000 };

static atomic_int inside, forks;

void slow_path_sleep(long ns) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

static void before_fork(void) {
    atomic_fetch_add(&forks, 1);
    for (int step = 0; atomic_load(&inside) && step < MAX_WAIT_STEPS; step++)
        slow_path_sleep(WAIT_STEP_NS);
}

static void after_fork_in_parent(void) {
    atomic_fetch_sub(&forks, 1);
}

static void after_fork_in_child(void) {
    atomic_store(&forks, 0);
    atomic_store(&inside, 0);
}

void slow_path_init(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void slow_path_hold_signals(sigset_t *saved) {
    sigset_t held;
    sigfillset(&held);
    sigdelset(&held, SIGSEGV); // a fault still belongs to the program's handler
    sigdelset(&held, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &held, saved);
}

void slow_path_enter(sigset_t *saved) {
    slow_path_hold_signals(saved);
    atomic_fetch_add(&inside, 1);
    for (int step = 0; atomic_load(&forks) && step < MAX_WAIT_STEPS; step++) {
        atomic_fetch_sub(&inside, 1);
        slow_path_sleep(WAIT_STEP_NS);
        atomic_fetch_add(&inside, 1);
    }
}

void slow_path_leave(const sigset_t *saved) {
    atomic_fetch_sub(&inside, 1);
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}
