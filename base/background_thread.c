#include "base/background_thread.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct start {
    const char *name;
    void *(*run)(void *);
    void *argument;
};

// It names itself: to name another thread is to write to a file, by one of the program's descriptors. A
// thread's first use of the heap can open one too, so that waits until it may have a table of its own.
static void *begin(void *allocated) {
    const struct start *start = allocated;
    prctl(PR_SET_NAME, start->name);
    void *result = start->run(start->argument);
    free(allocated);
    return result;
}

int background_thread_start(pthread_t *thread, const char *name, size_t stack_bytes, void *(*run)(void *),
                            void *argument, struct error *error) {
    struct start *start = malloc(sizeof *start);
    if (!start)
        return error_from_code(error, -ENOMEM);
    *start = (struct start){name, run, argument};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, &attributes, begin, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (failure) {
        free(start);
        errno = failure;
        return error_set(error, -failure, "cannot start a thread: %m");
    }
    return 0;
}

void background_thread_init_condition(pthread_cond_t *changed) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool background_thread_wait(pthread_cond_t *changed, pthread_mutex_t *lock, const struct timespec *deadline) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int result = pthread_cond_timedwait(changed, lock, deadline);
    pthread_setcancelstate(cancel_state, NULL);
    return result != ETIMEDOUT;
}

pid_t current_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}
