#include "collector/control/collector.h"

#include "base/clock.h"
#include "collector/control/collector_thread.h"
#include "collector/control/drain.h"
#include "collector/control/plugins.h"
#include "collector/host/discovery/injection.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/launch/thread.h"
#include "collector/sources/counters/counter_source.h"
#include "collector/sources/cupti/cupti_source.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_TASK_WAIT_NS (30 * SECOND)

static _Atomic enum collector_state state;
// What decides the next state.
static unsigned pauses;
static bool is_lent;     // one of the pauses is another tool's
static bool wants_cupti; // false while only a recording that awaits CUDA has been opened
static bool driver_has_called;
static atomic_bool has_used_cupti, is_starting_cupti;

static atomic_bool is_checkpoint_late;

static bool counts_time(enum collector_state which) {
    return which > COLLECTOR_IDLE && which < COLLECTOR_PAUSED;
}

// Nothing leads out of the last two states.
static void enter(enum collector_state next) {
    enum collector_state last = state;
    if (last >= COLLECTOR_EXITED)
        return;
    state = next;
    if (counts_time(next) != counts_time(last))
        drain_count_time(counts_time(next));
}

enum collector_state collector_state(void) {
    return state;
}

bool collector_has_used_cupti(void) {
    return has_used_cupti;
}

bool collector_is_starting_cupti(void) {
    return is_starting_cupti;
}

bool collector_is_usable(void) {
    return state < COLLECTOR_EXITED && !collector_thread_is_late();
}

int collector_lock(int64_t limit_ns, struct error *error) {
    if (state == COLLECTOR_FORKED)
        return error_set(error, -ECHILD, "this process was forked from one that had begun to record CUDA");
    if (!lock_acquire(limit_ns))
        return error_set(error, -ETIMEDOUT, "another thread is held up in cuflame");
    if (collector_is_usable())
        return 0;
    lock_release();
    return error_set(error, -ECANCELED, "the process is exiting, or cuflame's thread is stuck");
}

bool collector_lock_for(const struct recording *recording) {
    struct error ignored;
    if (collector_lock(NO_TIME_LIMIT, &ignored) < 0)
        return false;
    if (!recording || recording->owner == getpid())
        return true;
    lock_release();
    return false;
}

static bool run_within(collector_task *task, struct task_data *data, bool is_last, int64_t limit_ns) {
    if (collector_thread_is_late())
        return false;
    bool done = collector_thread_call(task, data, is_last, limit_ns);
    if (!done)
        warn_user("gave up waiting for cuflame's thread, which may be held up in saving");
    return done;
}

// Does nothing unless a recording is open.
static bool run(collector_task *task, struct task_data *data) {
    return state != COLLECTOR_IDLE && run_within(task, data, false, MAX_TASK_WAIT_NS);
}

// Goes as far towards RECORDING as it can. A recording is open.
static int advance(struct error *error) {
    if (pauses || state == COLLECTOR_RECORDING)
        return 0;
    int result = cupti_source_claim(error);
    if (result < 0)
        return result;
    if (!wants_cupti) {
        enter(COLLECTOR_HOST_ONLY);
    } else if (!driver_has_called && !has_used_cupti && cupti_source_await_driver()) {
        enter(COLLECTOR_AWAITING_DRIVER);
    } else {
        has_used_cupti = true;
        is_starting_cupti = true;
        result = cupti_source.start(error);
        is_starting_cupti = false;
        if (result == 0 || counts_time(state))
            enter(result == 0 ? COLLECTOR_RECORDING : COLLECTOR_HOST_ONLY);
    }
    return result;
}

// For the collector thread.
static void stop_recording(enum collector_state next) {
    bool was_counting = counts_time(state);
    if (was_counting) {
        counter_source.stop();
        cupti_source.stop();
        drain_last_records();
    }
    enter(next);
    if (was_counting)
        drain_pause();
}

static int prepare(bool needs_cupti, struct error *error) {
    int result = needs_cupti ? cupti_source_load(error) : 0;
    if (needs_cupti)
        wants_cupti = result == 0;
    return result < 0 ? result : plugins_init(error);
}

static void remove_recording(struct task_data *data) {
    drain_remove(data->recording);
    if (!drain_newest())
        enter(COLLECTOR_IDLE);
}

int collector_open(const struct settings *settings, struct recording **recording, struct error *error) {
    int result = prepare(!settings->awaits_cuda, error);
    if (result < 0)
        return result;
    bool is_first = state == COLLECTOR_IDLE;
    if (is_first)
        steady_clock_catch_up();
    struct recording *new = recording_new(settings, error);
    if (!new)
        return -ENOMEM;
    bool is_within_driver_start = driver_has_called && !has_used_cupti;
    if (!settings->awaits_cuda && !is_within_driver_start && cupti_source_driver_has_started())
        join_note_late_start(new->join);
    result = is_first ? collector_thread_start(error) : 0;
    if (result == 0) {
        if (pauses)
            recording_begin_gap(new);
        drain_add(new);
        if (is_first)
            enter(COLLECTOR_PAUSED);
        result = advance(error);
        if (result < 0 &&
            !run_within(remove_recording, &(struct task_data){.recording = new}, is_first, MAX_TASK_WAIT_NS))
            return result;
    }
    if (result < 0) {
        recording_free(new);
        return result;
    }
    if (settings->saves)
        collector_thread_await_launch();
    *recording = new;
    return 0;
}

int collector_add_cuda(struct error *error) {
    int result = prepare(true, error);
    return result < 0 ? result : advance(error);
}

static void end_early(struct task_data *data) {
    for (struct recording *recording = drain_newest(); recording; recording = recording->older)
        recording_end_early(recording, data->cause);
}

// A recording that closes must not look complete if the driver has started behind our back.
static void end_wait_for_driver(void) {
    static struct error cause;
    if (state != COLLECTOR_AWAITING_DRIVER || (!driver_has_called && !cupti_source_driver_has_started()))
        return;
    enter(COLLECTOR_HOST_ONLY);
    int result = driver_has_called
                     ? collector_add_cuda(&cause)
                     : error_set(&cause, -EIO,
                                 "CUDA started without calling cuflame, since " ENV_INJECTION " was changed");
    if (result < 0)
        run(end_early, &(struct task_data){.cause = cause.text});
}

void collector_meet_driver(void) {
    driver_has_called = true;
    end_wait_for_driver();
}

bool collector_is_last(const struct recording *recording) {
    return drain_newest() == recording && !recording->older;
}

static void finish_last(struct task_data *data) {
    stop_recording(COLLECTOR_IDLE);
    if (data->has_succeeded)
        recording_note_success(data->recording);
    drain_finish(data->recording, true);
}

// Forcing a flush would spoil the records that the others wait for.
static void finish_one_of_several(struct task_data *data) {
    drain_run();
    if (data->has_succeeded)
        recording_note_success(data->recording);
    drain_finish(data->recording, cupti_source_has_passed(data->recording->seal_fence));
}

bool collector_close(struct recording *recording, bool has_succeeded) {
    end_wait_for_driver();
    bool is_last = collector_is_last(recording);
    if (!is_last && !recording->seal_fence)
        collector_fence(recording);
    return run_within(is_last ? finish_last : finish_one_of_several,
                      &(struct task_data){.recording = recording, .has_succeeded = has_succeeded}, is_last,
                      MAX_TASK_WAIT_NS);
}

static void finish_all(struct task_data *data) {
    counter_source.stop();
    cupti_source_stop_for_exit(data->caller);
    drain_last_records();
    drain_count_time(false);
    if (data->has_succeeded)
        drain_note_success();
    while (drain_newest())
        drain_finish(drain_newest(), true);
}

void collector_close_at_exit(int status, int64_t limit_ns) {
    end_wait_for_driver();
    state = COLLECTOR_EXITED;
    struct recording *recording = drain_newest();
    if (!recording ||
        !run_within(finish_all, &(struct task_data){.has_succeeded = status == 0, .caller = pthread_self()},
                    true, MIN(limit_ns, MAX_TASK_WAIT_NS)))
        return;
    for (; recording; recording = recording->older)
        recording_abandon(recording);
}

// If it comes too late and the process is still there, the exec has failed, and nobody else would reopen.
static void checkpoint(struct task_data *data) {
    drain_checkpoint(data->has_succeeded);
    if (is_checkpoint_late)
        drain_reopen(counts_time(state));
}

void collector_checkpoint(bool has_succeeded, int64_t limit_ns) {
    is_checkpoint_late = false;
    if (state == COLLECTOR_IDLE ||
        !run_within(checkpoint, &(struct task_data){.has_succeeded = has_succeeded}, false, limit_ns)) {
        is_checkpoint_late = true;
        return;
    }
    for (struct recording *recording = drain_newest(); recording; recording = recording->older)
        if (recording->pusher)
            pusher_flush(recording->pusher);
}

static void reopen(struct task_data *unused) {
    (void)unused;
    drain_reopen(counts_time(state));
}

void collector_reopen(void) {
    run(reopen, &(struct task_data){0});
}

bool collector_hold_for_fork(void) {
    if (has_used_cupti || !collector_thread_hold())
        return false;
    bool is_held = beacons_hold();
    if (!is_held)
        collector_thread_release();
    return is_held;
}

void collector_release_after_fork(bool is_child) {
    beacons_release(is_child);
    if (!is_child) {
        collector_thread_release();
        return;
    }
    collector_thread_forget();
    drain_forget();
    enter(COLLECTOR_IDLE);
    pauses = 0;
}

void collector_disable(void) {
    state = COLLECTOR_FORKED;
    cupti_source_disable();
    thread_disable();
}

// A flush may make CUPTI ask for a buffer for work that it knew of before.
static void take_fence(struct task_data *data) {
    drain_run();
    data->fence = cupti_source_fence();
}

uint64_t collector_fence(struct recording *sealed) {
    if (sealed)
        drain_seal(sealed);
    struct task_data data = {0};
    if (run(take_fence, &data) && sealed)
        sealed->seal_fence = data.fence;
    return data.fence;
}

static void check_fence(struct task_data *data) {
    if (!cupti_source_has_passed(data->fence))
        drain_run();
    data->has_passed = cupti_source_has_passed(data->fence) || cupti_source.failure();
    for (int round = 0; data->has_passed && round < cupti_source_rounds_owed(); round++)
        drain_run();
}

bool collector_has_passed(uint64_t fence) {
    struct task_data data = {.fence = fence};
    return state != COLLECTOR_RECORDING || !run(check_fence, &data) || data.has_passed;
}

static void push(struct task_data *data) {
    drain_push(data->recording);
}

void collector_push(struct recording *recording) {
    run(push, &(struct task_data){.recording = recording});
}

static void pause_all(struct task_data *unused) {
    (void)unused;
    stop_recording(COLLECTOR_PAUSED);
    for (struct recording *recording = drain_newest(); recording; recording = recording->older)
        recording_begin_gap(recording);
}

void collector_pause(void) {
    if (pauses++ == 0 && counts_time(state))
        run(pause_all, &(struct task_data){0});
}

int collector_resume(struct error *error) {
    pauses -= pauses > 0;
    if (pauses || state == COLLECTOR_RECORDING)
        return 0;
    // Also with no recording open: this is the one moment at which the other tool is known to have stopped.
    int result = cupti_source_take_over(error);
    return result == 0 && state != COLLECTOR_IDLE ? advance(error) : result;
}

void collector_lend(void) {
    if (state != COLLECTOR_RECORDING)
        return;
    is_lent = true;
    collector_pause();
}

int collector_take_back(struct error *error) {
    if (!is_lent || !collector_is_usable())
        return 0;
    is_lent = false;
    return --pauses == 0 && state != COLLECTOR_IDLE ? advance(error) : 0;
}
