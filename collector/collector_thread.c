#include "collector_thread.h"

#include "clock.h"
#include "cupti/buffers.h"
#include "events.h"
#include "file_thread.h"
#include "own_thread.h"
#include "rounds.h"

#include <stdatomic.h>

#define MAX_ANNOUNCE_WAIT_NS (100 * MILLISECOND)
#define MAX_HOLD_WAIT_NS SECOND
#define MAX_CALL_WAIT_NS (30 * SECOND)

enum { STACK_BYTES = 32 << 20 }; // for the demangler

static pthread_t thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news;
static atomic_bool awaits_launch;
static bool announcing, calling, stopping, hurried, is_working;
static void (*requested_task)(void);
static int64_t call_wait_ns = MAX_CALL_WAIT_NS;

__attribute__((constructor)) static void init_news(void) {
    own_thread_init_news(&news);
}

static void set_flag(bool *flag, bool value) {
    pthread_mutex_lock(&lock);
    *flag = value;
    pthread_cond_broadcast(&news);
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
    pthread_cond_broadcast(&news);
    while (*flag && own_thread_wait(&news, &lock, &deadline))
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
        pthread_cond_broadcast(&news);
        while (!calling && !announcing && !hurried && own_thread_wait(&news, &lock, &deadline))
            continue;
        bool announce = announcing;
        void (*task)(void) = calling ? requested_task : NULL;
        last = task && stopping;
        hurried = false;
        is_working = !last;
        pthread_mutex_unlock(&lock);
        if (announce) {
            rounds_announce();
            set_flag(&announcing, false);
        }
        if (task) {
            task();
            if (last)
                file_thread_stop();
            set_flag(&calling, false);
        } else {
            rounds_run_when_due();
            deadline = clock_deadline(ROUND_NS);
        }
    }
    return NULL;
}

int collector_thread_start(struct error *error) {
    set_flag(&stopping, false);
    set_flag(&announcing, false);
    buffers_on_backlog(hurry);
    events_on_backlog(hurry);
    return own_thread_start(&thread, "cuflame", STACK_BYTES, collect, NULL, error);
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
    while (is_working && own_thread_wait(&news, &lock, &deadline))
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
    init_news();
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
        request(&announcing, MAX_ANNOUNCE_WAIT_NS);
}
