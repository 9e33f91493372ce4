#include "collector/control/lifecycle.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "collector/host/exit_hooks.h"
#include "collector/host/slow_path.h"
#include "collector/launch/memory_events.h"
#include "collector/launch/thread.h"
#include "collector/sources/cupti/other_tool/hand_over.h"

#include <pthread.h>
#include <stdlib.h>

#define FIRST_FENCE_STEP_NS MILLISECOND
#define MAX_FENCE_STEP_NS (32 * MILLISECOND)
#define MAX_CLOSING_WAIT_NS (4 * SECOND)
#define MAX_FORK_WAIT_NS SECOND
#define ABRUPT_EXIT_WAIT_NS (2 * SECOND)
// The job is blocked for up to this long. Work that runs for longer is counted as unfinished.
#define MAX_HAND_OVER_FENCE_NS (2 * SECOND)
#define MAX_HAND_OVER_LOCK_NS (5 * SECOND)

static atomic_int closing; // recordings in their last flush
static atomic_bool is_held_for_fork;
static _Atomic pthread_t forking_thread;

static bool lock_within(int64_t limit_ns) {
    struct error ignored;
    return collector_lock(limit_ns, &ignored) == 0;
}

// It may be a watchdog's answer to a hang, so it must not hang too.
static void before_abrupt_exit(bool has_succeeded) {
    if (!lock_within(ABRUPT_EXIT_WAIT_NS))
        return;
    collector_checkpoint(has_succeeded, ABRUPT_EXIT_WAIT_NS);
    lock_release();
}

static void after_failed_exec(void) {
    if (!lock_within(NO_TIME_LIMIT))
        return;
    collector_reopen();
    lock_release();
}

// A signal handler that exits within a CUDA call may hold what the last flush needs.
static void on_exit_of_process(int status, void *unused) {
    (void)unused;
    int64_t limit_ns =
        thread_is_in_call() || collector_is_starting_cupti() ? ABRUPT_EXIT_WAIT_NS : NO_TIME_LIMIT;
    if (!lock_within(limit_ns))
        return;
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_CLOSING_WAIT_NS;
    collector_close_at_exit(status, limit_ns);
    lock_release();
    while (closing && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        slow_path_sleep(MILLISECOND);
}

static void before_fork(void) {
    if (collector_has_used_cupti() || !lock_within(MAX_FORK_WAIT_NS))
        return;
    forking_thread = pthread_self();
    is_held_for_fork = collector_hold_for_fork();
    if (!is_held_for_fork)
        lock_release();
}

static bool end_fork(bool is_child) {
    if (!is_held_for_fork || !pthread_equal(forking_thread, pthread_self()))
        return false;
    is_held_for_fork = false;
    collector_release_after_fork(is_child);
    if (is_child) {
        closing = 0;
        lock_defer(DEFERRED_DRIVER_START, NULL);
    }
    lock_release();
    return true;
}

static void after_fork_in_parent(void) {
    end_fork(false);
}

static void after_fork_in_child(void) {
    if (!end_fork(true))
        collector_disable();
}

// Before anything can hold the lock.
__attribute__((constructor)) static void watch_forks(void) {
    file_thread_require();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static bool is_open(void) {
    return collector_state() != COLLECTOR_IDLE;
}

static bool has_cupti(void) {
    return collector_state() == COLLECTOR_RECORDING;
}

static bool lock_for_hand_over(bool awaits_work) {
    bool is_locked = lock_within(MAX_HAND_OVER_LOCK_NS);
    if (!is_locked || !awaits_work || !has_cupti())
        return is_locked;
    uint64_t fence = collector_fence(NULL);
    lock_release();
    lifecycle_await_fence(fence, MAX_HAND_OVER_FENCE_NS);
    return lock_within(MAX_HAND_OVER_LOCK_NS);
}

static void defer_take_back(void (*task)(void)) {
    lock_defer(DEFERRED_TAKE_BACK, task);
}

// Exit handlers run in reverse, and ours needs CUPTI and TLS, so it is registered after each of them is.
void lifecycle_watch(bool pushes) {
    static const struct exit_hooks_listener listener = {before_abrupt_exit, after_failed_exec,
                                                        memory_events_await_save};
    static const struct hand_over_host host = {
        lock_for_hand_over, lock_release,   defer_take_back,    is_open,
        has_cupti,          collector_lend, collector_take_back};
    static bool is_registered;
    static bool follows_cupti;
    static bool follows_libcurl;
    bool is_due = !is_registered || (has_cupti() && !follows_cupti) || (pushes && !follows_libcurl);
    if (is_due && on_exit(on_exit_of_process, NULL) == 0) {
        is_registered = true;
        follows_cupti = follows_cupti || has_cupti();
        follows_libcurl = follows_libcurl || pushes;
    }
    exit_hooks_watch(&listener);
    if (has_cupti())
        hand_over_watch(&host);
}

void lifecycle_watch_exit(void) {
    (void)on_exit(on_exit_of_process, NULL);
}

int lifecycle_open(const struct settings *settings, struct recording **recording, struct error *error) {
    int result = collector_open(settings, recording, error);
    if (result == 0)
        lifecycle_watch(settings->pushes);
    return result;
}

int lifecycle_resume(struct error *error) {
    int result = collector_resume(error);
    if (has_cupti())
        lifecycle_watch(false);
    return result;
}

bool lifecycle_await_fence(uint64_t fence, int64_t limit_ns) {
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + limit_ns;
    for (int64_t step_ns = FIRST_FENCE_STEP_NS;; step_ns *= step_ns < MAX_FENCE_STEP_NS ? 2 : 1) {
        if (!lock_within(NO_TIME_LIMIT))
            return true;
        bool has_passed = collector_has_passed(fence);
        lock_release();
        if (has_passed || clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
            return has_passed;
        slow_path_sleep(step_ns);
    }
}

struct profile *lifecycle_close(struct recording *recording, bool has_succeeded) {
    if (!recording || !collector_lock_for(recording))
        return NULL;
    bool closed = collector_close(recording, has_succeeded);
    closing += closed;
    lock_release();
    if (!closed)
        return NULL;
    struct profile *whole = recording_take(recording);
    recording_free(recording);
    closing--;
    return whole;
}
