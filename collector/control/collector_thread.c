#include "collector/control/collector_thread.h"

#include "base/background_thread.h"
#include "base/clock.h"
#include "base/file_thread.h"
#include "collector/control/drain.h"
#include "collector/launch/events.h"
#include "collector/sources/cupti/client/buffers.h"

#include <stdatomic.h>

#define MAX_FILES_WAIT_NS (100 * MILLISECOND)
#define MAX_HOLD_WAIT_NS SECOND
#define MAX_CALL_WAIT_NS (30 * SECOND)

enum { STACK_BYTES = 32 << 20 }; // for the demangler

static pthread_t thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static atomic_bool awaits_launch;
static bool needs_files, calling, stopping, hurried, is_working;
static void (*requested_task)(void);
static int64_t call_wait_ns = MAX_CALL_WAIT_NS;

__attribute__((constructor)) static void init_condition(void) {
    background_thread_init_condition(&changed);
}

static void set_flag(bool *flag, bool value) {
    pthread_mutex_lock(&lock);
    *flag = value;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

// In a flood, waiting out the round would let the correlation ring lap the records.
static void hurry(void) {
    set_flag(&hurried, true);
}

// Sets the flag, and returns whether the thread has cleared it in time.
static bool request(bool *flag, int64_t limit_ns) {
    struct timespec deadline = clock_deadline(limit_ns);
    pthread_mutex_lock(&lock);
    *flag = true;
    pthread_cond_broadcast(&changed);
    while (*flag && background_thread_wait(&changed, &lock, &deadline))
        continue;
    bool done = !*flag;
    pthread_mutex_unlock(&lock);
    return done;
}

static void *collect(void *unused) {
    (void)unused;
    file_thread_start();
    struct timespec deadline = clock_deadline(ROUND_NS);
    for (bool last = false; !last;) {
        pthread_mutex_lock(&lock);
        is_working = false;
        pthread_cond_broadcast(&changed);
        while (!calling && !needs_files && !hurried && background_thread_wait(&changed, &lock, &deadline))
            continue;
        bool announce = needs_files;
        void (*task)(void) = calling ? requested_task : NULL;
        last = task && stopping;
        hurried = false;
        is_working = !last;
        pthread_mutex_unlock(&lock);
        if (announce) {
            drain_create_files();
            set_flag(&needs_files, false);
        }
        if (task) {
            task();
            if (last)
                file_thread_stop();
            set_flag(&calling, false);
        } else {
            drain_run_when_due();
            deadline = clock_deadline(ROUND_NS);
        }
    }
    return NULL;
}

int collector_thread_start(struct error *error) {
    set_flag(&stopping, false);
    set_flag(&needs_files, false);
    buffers_on_backlog(hurry);
    events_on_backlog(hurry);
    return background_thread_start(&thread, "cuflame", STACK_BYTES, collect, NULL, error);
}

bool collector_thread_call(void (*task)(void)) {
    requested_task = task;
    return request(&calling, call_wait_ns);
}

int64_t collector_thread_limit_waits(int64_t limit_ns) {
    int64_t before_ns = call_wait_ns;
    call_wait_ns = limit_ns;
    return before_ns;
}

// It needs the lock to begin a round.
bool collector_thread_hold(void) {
    struct timespec deadline = clock_deadline(MAX_HOLD_WAIT_NS);
    pthread_mutex_lock(&lock);
    while (is_working && background_thread_wait(&changed, &lock, &deadline))
        continue;
    if (!is_working)
        return true;
    pthread_mutex_unlock(&lock);
    return false;
}

void collector_thread_release(void) {
    pthread_mutex_unlock(&lock);
}

void collector_thread_forget(void) {
    init_condition();
    atomic_store(&awaits_launch, false);
    pthread_mutex_unlock(&lock);
}

bool collector_thread_is_late(void) {
    pthread_mutex_lock(&lock);
    bool late = calling;
    pthread_mutex_unlock(&lock);
    return late;
}

bool collector_thread_stop(void (*task)(void)) {
    atomic_store(&awaits_launch, false);
    set_flag(&stopping, true);
    bool stopped = collector_thread_call(task);
    if (stopped)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
    return stopped;
}

void collector_thread_await_launch(void) {
    atomic_store(&awaits_launch, true);
}

void collector_thread_note_launch(void) {
    if (atomic_load_explicit(&awaits_launch, memory_order_relaxed) && atomic_exchange(&awaits_launch, false))
        request(&needs_files, MAX_FILES_WAIT_NS);
}
