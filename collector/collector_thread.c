#include "collector_thread.h"

#include "clock.h"
#include "cupti/buffers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#define ROUND_NS (100 * MILLISECOND)
#define MAX_ANNOUNCE_WAIT_NS (100 * MILLISECOND)
#define MAX_STOP_WAIT_NS (30 * SECOND)

enum { STACK_BYTES = 32 << 20 }; // for the demangler; untouched pages cost nothing

static pthread_t thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static atomic_bool launched;
static bool announced, finished, hurried;
static void (*requested_wind_down)(void);

// With the lock held. Returns false once the deadline has passed.
static bool wait_for_news(const struct timespec *deadline) {
    return pthread_cond_clockwait(&news, &lock, CLOCK_MONOTONIC, deadline) != ETIMEDOUT;
}

static void tell(bool *flag) {
    pthread_mutex_lock(&lock);
    *flag = true;
    pthread_cond_broadcast(&news);
    pthread_mutex_unlock(&lock);
}

// In a flood, waiting out the round would let the correlation ring lap the records.
static void hurry(void) {
    tell(&hurried);
}

// On one of the program's threads, which must not be cancelled in here.
static bool wait_until(const bool *flag, int64_t limit_ns) {
    struct timespec deadline = clock_deadline(limit_ns);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&news);
    while (!*flag && wait_for_news(&deadline))
        continue;
    bool happened = *flag;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    return happened;
}

static void *collect(void *recording) {
    for (;;) {
        struct timespec deadline = clock_deadline(ROUND_NS);
        pthread_mutex_lock(&lock);
        while (!requested_wind_down && !hurried && atomic_load(&launched) == announced &&
               wait_for_news(&deadline))
            continue;
        hurried = false;
        void (*wind_down)(void) = requested_wind_down;
        pthread_mutex_unlock(&lock);
        if (atomic_load(&launched) && !announced) {
            recording_announce(recording);
            tell(&announced);
        }
        if (wind_down) {
            wind_down();
            break;
        }
        recording_update(recording);
    }
    recording_finish(recording);
    recording_free(recording);
    tell(&finished);
    return NULL;
}

int collector_thread_start(struct recording *recording, struct error *error) {
    pthread_mutex_lock(&lock);
    announced = finished = false;
    requested_wind_down = NULL;
    atomic_store(&launched, false);
    pthread_mutex_unlock(&lock);

    buffers_on_backlog(hurry);

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, &attributes, collect, recording);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (failure) {
        recording_free(recording);
        errno = failure;
        return error_set(error, -failure, "cannot start a thread: %m");
    }
    pthread_setname_np(thread, "cuflame");
    return 0;
}

void collector_thread_note_launch(void) {
    if (!atomic_load_explicit(&launched, memory_order_relaxed) && !atomic_exchange(&launched, true))
        wait_until(&announced, MAX_ANNOUNCE_WAIT_NS);
}

bool collector_thread_stop(void (*wind_down)(void)) {
    pthread_mutex_lock(&lock);
    requested_wind_down = wind_down;
    pthread_mutex_unlock(&lock);
    bool stopped = wait_until(&finished, MAX_STOP_WAIT_NS);
    if (stopped)
        pthread_join(thread, NULL);
    return stopped;
}
