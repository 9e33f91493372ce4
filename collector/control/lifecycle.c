// The library's public entry points: starting, stopping, exit and fork.
#include "collector/control/lifecycle.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "collector/control/collector_thread.h"
#include "collector/control/recorder.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/exit_hooks.h"
#include "collector/host/slow_path.h"
#include "collector/host/spare_stack.h"
#include "collector/host/warn.h"
#include "collector/include/cuflame.h"
#include "collector/launch/thread.h"
#include "collector/sources/cupti/other_tool/hand_over.h"
#include "collector/sources/cupti/subscription.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_SETTLE_STEP_NS MILLISECOND
#define MAX_SETTLE_STEP_NS (32 * MILLISECOND)
#define STOP_AMONG_OTHERS_NS SECOND
#define MAX_CLOSING_WAIT_NS (4 * SECOND)
#define MAX_FORK_WAIT_NS SECOND
#define ABRUPT_EXIT_WAIT_NS (2 * SECOND)

// The lock's holder is not cancelled, and runs no signal handler, since one that exits would wait for the
// lock. So the threads that CUPTI starts meanwhile take none of the program's signals either.
struct interruptions {
    sigset_t signals;
    int cancel_state;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct interruptions holders_interruptions;
static bool exited, has_tried_main;
static atomic_bool is_held_for_fork;
static _Atomic pthread_t forking_thread;
static void (*_Atomic deferred_task)(void);
static atomic_int closing; // recordings in their last flush
static struct settings main_settings;
static struct recording *main_recording;
// A forked child has neither our thread nor a usable CUDA, and a flush would hang there.
static atomic_bool forked;
static atomic_bool injected; // and that has yet to be acted on
static atomic_bool injected_on_request;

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
    if (limit_ns == INT64_MAX)
        return pthread_mutex_lock(&lock) == 0;
    for (int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + limit_ns; pthread_mutex_trylock(&lock) != 0;) {
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
            return false;
        slow_path_sleep(MILLISECOND / 10);
    }
    return true;
}

int lifecycle_enter_within(int64_t limit_ns, struct error *error) {
    if (atomic_load(&forked))
        return error_set(error, -ECHILD, "this process was forked from one that had begun to record CUDA");
    struct interruptions saved;
    hold_interruptions(&saved);
    if (!lock_within(limit_ns)) {
        allow_interruptions(&saved);
        return error_set(error, -ETIMEDOUT, "another thread is held up in cuflame");
    }
    holders_interruptions = saved;
    if (!exited && !recorder_is_stuck())
        return 0;
    lifecycle_leave();
    return error_set(error, -ECANCELED, "the process is exiting, or cuflame's thread is stuck");
}

int lifecycle_enter(struct error *error) {
    return lifecycle_enter_within(INT64_MAX, error);
}

bool lifecycle_enter_for(const struct recording *recording) {
    struct error ignored;
    return (!recording || recording->owner == getpid()) && lifecycle_enter(&ignored) == 0;
}

static const char *what_failed(void) {
    return main_recording ? "recording MPI calls only" : "not recording";
}

static int start_or_warn(void) {
    struct error error;
    int result = lifecycle_start(&(struct settings_overrides){0}, &error);
    if (result < 0)
        warn_user("%s: %s", what_failed(), error.text);
    return result;
}

static void watch_process(bool pushes);

static int start_for_driver(void) {
    recorder_note_driver();
    recorder_meet_driver();
    if (recorder_is_open())
        watch_process(false);
    return injected_on_request ? 0 : start_or_warn();
}

// What has initialised the driver may hold the lock, so injection does not wait: the holder starts for it.
static void run_what_waits(void) {
    while ((injected || deferred_task) && !forked && pthread_mutex_trylock(&lock) == 0) {
        bool can_run = !exited && !recorder_is_stuck();
        if (atomic_exchange(&injected, false) && can_run)
            spare_stack_run(start_for_driver);
        void (*task)(void) = atomic_exchange(&deferred_task, NULL);
        if (task && can_run)
            task();
        pthread_mutex_unlock(&lock);
    }
}

void lifecycle_leave(void) {
    struct interruptions saved = holders_interruptions;
    pthread_mutex_unlock(&lock);
    run_what_waits();
    allow_interruptions(&saved);
}

void lifecycle_defer(void (*task)(void)) {
    struct interruptions saved;
    hold_interruptions(&saved);
    deferred_task = task;
    run_what_waits();
    allow_interruptions(&saved);
}

// Gives the lock up.
static void close_for_good(void) {
    exited = true;
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_CLOSING_WAIT_NS;
    recorder_close_at_exit();
    lifecycle_leave();
    while (atomic_load(&closing) && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        slow_path_sleep(MILLISECOND);
}

// It may be a watchdog's answer to a hang, so it must not hang too.
static void before_abrupt_exit(void) {
    struct error ignored;
    if (lifecycle_enter_within(ABRUPT_EXIT_WAIT_NS, &ignored) < 0)
        return;
    recorder_checkpoint(ABRUPT_EXIT_WAIT_NS);
    lifecycle_leave();
}

static void after_failed_exec(void) {
    struct error ignored;
    if (lifecycle_enter(&ignored) < 0)
        return;
    recorder_reopen();
    lifecycle_leave();
}

// A signal handler that exits within a CUDA call may hold what the last flush needs.
static void on_exit_of_process(void) {
    struct error ignored;
    bool is_in_call = thread_is_in_call();
    if (lifecycle_enter_within(is_in_call ? ABRUPT_EXIT_WAIT_NS : INT64_MAX, &ignored) < 0)
        return;
    if (is_in_call)
        collector_thread_limit_waits(ABRUPT_EXIT_WAIT_NS);
    close_for_good();
}

static void before_fork(void) {
    struct error ignored;
    if (recorder_has_used_cupti() || lifecycle_enter_within(MAX_FORK_WAIT_NS, &ignored) < 0)
        return;
    forking_thread = pthread_self();
    is_held_for_fork = recorder_hold_for_fork();
    if (!is_held_for_fork)
        lifecycle_leave();
}

static bool end_fork(bool is_child) {
    if (!is_held_for_fork || !pthread_equal(forking_thread, pthread_self()))
        return false;
    is_held_for_fork = false;
    recorder_release_after_fork(is_child);
    if (is_child) {
        main_recording = NULL;
        has_tried_main = false;
        closing = 0;
        injected = false;
    }
    lifecycle_leave();
    return true;
}

static void after_fork_in_parent(void) {
    end_fork(false);
}

static void after_fork_in_child(void) {
    if (end_fork(true))
        return;
    atomic_store(&forked, true);
    subscription_redirect(NULL);
    thread_disable();
}

// Before anything can hold the lock.
__attribute__((constructor)) static void watch_forks(void) {
    file_thread_require();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// Exit handlers run in reverse, and ours needs CUPTI and TLS, so it is registered after each of them is.
static void watch_process(bool pushes) {
    static const struct exit_hooks_listener listener = {before_abrupt_exit, after_failed_exec};
    static bool is_registered;
    static bool follows_cupti;
    static bool follows_libcurl;
    bool is_due =
        !is_registered || (recorder_is_listening() && !follows_cupti) || (pushes && !follows_libcurl);
    if (is_due && atexit(on_exit_of_process) == 0) {
        is_registered = true;
        follows_cupti = follows_cupti || recorder_is_listening();
        follows_libcurl = follows_libcurl || pushes;
    }
    exit_hooks_watch(&listener);
    hand_over_watch();
}

int lifecycle_open(const struct settings *settings, struct recording **recording, struct error *error) {
    int result = recorder_open(settings, recording, error);
    if (result == 0)
        watch_process(settings->pushes);
    return result;
}

static int open_main(const struct settings_overrides *overrides, bool awaits_cuda, struct error *error) {
    has_tried_main = true;
    int result = settings_read_main(&main_settings, overrides, error);
    main_settings.awaits_cuda = awaits_cuda;
    return result < 0 ? result : lifecycle_open(&main_settings, &main_recording, error);
}

static int add_cuda_to_main(struct error *error) {
    main_settings.awaits_cuda = false;
    int result = recorder_add_cuda(error);
    if (result == 0)
        watch_process(main_settings.pushes);
    return result;
}

int lifecycle_start(const struct settings_overrides *overrides, struct error *error) {
    if (main_recording && !main_settings.awaits_cuda)
        return 0;
    int result = main_recording ? add_cuda_to_main(error) : open_main(overrides, false, error);
    struct error note;
    error_set(&note, 0, "%s: %s", what_failed(), result < 0 ? error->text : "");
    warn_launcher(main_settings.folder, main_settings.run, result < 0 ? note.text : NULL);
    return result;
}

void lifecycle_start_before_cuda(void) {
    struct error error;
    if (lifecycle_enter(&error) < 0)
        return;
    if (!has_tried_main && open_main(&(struct settings_overrides){0}, true, &error) < 0) {
        error_set(&error, 0, "not recording MPI calls: %s", error.text);
        warn_user("%s", error.text);
        warn_launcher(main_settings.folder, main_settings.run, error.text);
    }
    lifecycle_leave();
}

struct recording *lifecycle_main(void) {
    return main_recording;
}

struct recording *lifecycle_take_main(void) {
    struct recording *recording = main_recording;
    main_recording = NULL;
    return recording;
}

bool lifecycle_settle(uint64_t mark, int64_t limit_ns) {
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + limit_ns;
    for (int64_t step_ns = FIRST_SETTLE_STEP_NS;; step_ns *= step_ns < MAX_SETTLE_STEP_NS ? 2 : 1) {
        struct error ignored;
        if (lifecycle_enter(&ignored) < 0)
            return true;
        bool settled = recorder_is_settled(mark);
        lifecycle_leave();
        if (settled || clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
            return settled;
        slow_path_sleep(step_ns);
    }
}

struct profile *lifecycle_close(struct recording *recording) {
    if (!recording || !lifecycle_enter_for(recording))
        return NULL;
    bool closed = recorder_close(recording);
    atomic_fetch_add(&closing, closed);
    lifecycle_leave();
    if (!closed)
        return NULL;
    struct profile *whole = recording_take(recording);
    recording_free(recording);
    atomic_fetch_sub(&closing, 1);
    return whole;
}

static bool refuse_if_forked(void) {
    static const char reason[] =
        "not recording in this process: it was forked from one that had begun to record CUDA";
    if (!atomic_load(&forked))
        return false;
    warn_user("%s", reason);
    warn_launcher(main_settings.folder, main_settings.run, reason);
    return true;
}

EXPORT int cuflame_start(void) {
    struct error ignored;
    int result = refuse_if_forked() ? -ECHILD : lifecycle_enter(&ignored);
    if (result < 0)
        return result;
    result = spare_stack_run(start_or_warn);
    lifecycle_leave();
    return result;
}

EXPORT void cuflame_stop(void) {
    struct error ignored;
    if (lifecycle_enter(&ignored) < 0)
        return;
    struct recording *recording = lifecycle_take_main();
    // Beside another recording, CUPTI cannot be made to give up the finished records that it holds back.
    uint64_t mark = recording && !recorder_is_last(recording) ? recorder_mark(recording) : 0;
    lifecycle_leave();
    if (mark)
        lifecycle_settle(mark, STOP_AMONG_OTHERS_NS);
    profile_free(lifecycle_close(recording));
}

EXPORT const char *cuflame_version(void) {
    return CUFLAME_VERSION;
}

// The driver calls this from cuInit, for the library that CUDA_INJECTION64_PATH names.
EXPORT int InitializeInjection(void);

EXPORT int InitializeInjection(void) {
    if (!refuse_if_forked()) {
        struct interruptions saved;
        hold_interruptions(&saved);
        atomic_store(&injected_on_request, injection_end_request());
        atomic_store(&injected, true);
        run_what_waits();
        allow_interruptions(&saved);
    }
    return 1;
}
