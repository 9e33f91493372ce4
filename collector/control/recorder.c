#include "collector/control/recorder.h"

#include "collector/control/collector_thread.h"
#include "collector/control/drain.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/launch/launch.h"
#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/buffers.h"
#include "collector/sources/cupti/client/driver_files.h"
#include "collector/sources/cupti/client/kinds.h"
#include "collector/sources/cupti/other_tool/other_tool.h"
#include "collector/sources/cupti/other_tool/takeover.h"
#include "collector/sources/cupti/record_watchdog.h"
#include "collector/sources/cupti/subscription.h"

#include <errno.h>
#include <pthread.h>

static atomic_bool subscribed;
static bool wants_cupti; // false while only a recording that awaits CUDA has been opened
static bool driver_has_called, awaits_driver;
static atomic_bool has_used_cupti;
static unsigned pauses;
static bool is_lent; // one of the pauses is another tool's
static pthread_t exiting_thread;
// What the collector thread's task is about, and what it found. Not on a stack, since a task may come late.
static struct recording *subject;
static uint64_t subject_mark;
static bool found_settled;
static struct error cause_of_loss;

static void on_call(const struct call *call) {
    if (call_role_queues_work(call->kind->role) || call->kind->effect)
        collector_thread_note_launch();
    launch_enter(call);
}

// Exit handlers that are older than ours run after it. Other threads are simply cut off.
static void on_call_after_exit(const struct call *call) {
    static bool warned;
    if (call_role_queues_work(call->kind->role) && pthread_equal(pthread_self(), exiting_thread) && !warned) {
        warned = true;
        warn_user("GPU work launched by an exit handler, after the last save, is not recorded");
    }
}

static const struct call_listener listener = {on_call, launch_leave, launch_note_graph_event,
                                              launch_note_context_end};
static const struct call_listener listener_after_exit = {.enter = on_call_after_exit};

static bool run_task(bool (*hand_over)(void (*)(void)), void (*task)(void)) {
    if (recorder_is_stuck())
        return false;
    bool done = hand_over(task);
    if (!done)
        warn_user("gave up waiting for cuflame's thread, which may be held up in saving");
    return done;
}

bool recorder_is_stuck(void) {
    return collector_thread_is_late();
}

bool recorder_is_listening(void) {
    return subscribed;
}

bool recorder_is_open(void) {
    return drain_newest() != NULL;
}

bool recorder_is_last(const struct recording *recording) {
    return drain_newest() == recording && !recording->older;
}

static int load_cupti(struct error *error) {
    int result = discovery_refuse_other_tool(NULL, error);
    if (result == 0)
        result = cupti_api_load(error);
    wants_cupti = result == 0;
    return result;
}

// Until the driver starts CUPTI is left alone, so that a child that is forked meanwhile can use it.
static bool can_await_driver(void) {
    return !driver_has_called && !has_used_cupti && !cupti_api_driver_has_started() && injection_request() &&
           !driver_files_are_open() && !cupti_api_driver_has_started();
}

static int start_listening(struct error *error) {
    if (pauses || subscribed)
        return 0;
    if (other_tool_is_busy())
        return cupti_api_check(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, "start", error);
    other_tool_suspend();
    awaits_driver = wants_cupti && can_await_driver();
    bool subscribes = wants_cupti && !awaits_driver;
    has_used_cupti = has_used_cupti || subscribes;
    int result = subscribes ? subscription_open(&listener, error) : 0;
    subscribed = subscribes && result == 0;
    if (result < 0 && other_tool_has_shared())
        error_set(error, result,
                  "another profiler, such as PyTorch's Cuspy, has switched CUPTI to several subscribers, and "
                  "CUPTI cannot switch back");
    if (subscribed)
        record_watchdog_expect_from(steady_clock_ns());
    if (result == 0 && !recording_clock_is_running())
        drain_set_listening(true);
    return result;
}

static void stop_listening(void) {
    if (!recording_clock_is_running())
        return;
    record_watchdog_expect_until(steady_clock_ns());
    if (subscribed)
        subscription_close();
    drain_count_last_records();
    drain_set_listening(false);
    drain_pause();
    subscribed = false;
}

static void drop_subject(void) {
    drain_remove(subject);
}

int recorder_open(const struct settings *settings, struct recording **recording, struct error *error) {
    int result = settings->awaits_cuda ? 0 : load_cupti(error);
    if (result == 0)
        result = launch_init(error);
    if (result < 0)
        return result;
    if (!drain_newest())
        steady_clock_catch_up();
    subject = recording_new(settings, error);
    if (!subject)
        return -ENOMEM;
    bool first = !drain_newest();
    result = first ? collector_thread_start(error) : 0;
    if (result == 0) {
        if (pauses)
            recording_begin_gap(subject);
        drain_add(subject);
        result = start_listening(error);
        if (result < 0 && !run_task(first ? collector_thread_stop : collector_thread_call, drop_subject))
            return result;
    }
    if (result < 0) {
        recording_free(subject);
        return result;
    }
    if (settings->saves)
        collector_thread_await_launch();
    *recording = subject;
    return 0;
}

int recorder_add_cuda(struct error *error) {
    int result = load_cupti(error);
    if (result == 0)
        result = launch_init(error);
    return result < 0 ? result : start_listening(error);
}

void recorder_note_driver(void) {
    driver_has_called = true;
}

static void lose_cupti(void) {
    for (struct recording *recording = drain_newest(); recording; recording = recording->older)
        recording_lose_cupti(recording, cause_of_loss.text);
}

void recorder_meet_driver(void) {
    if (!awaits_driver || !drain_newest() || pauses ||
        (!driver_has_called && !cupti_api_driver_has_started()))
        return;
    awaits_driver = false;
    int result = driver_has_called
                     ? recorder_add_cuda(&cause_of_loss)
                     : error_set(&cause_of_loss, -EIO,
                                 "CUDA started without calling cuflame, since " ENV_INJECTION " was changed");
    if (result < 0)
        run_task(collector_thread_call, lose_cupti);
}

bool recorder_has_used_cupti(void) {
    return has_used_cupti;
}

bool recorder_hold_for_fork(void) {
    return !has_used_cupti && collector_thread_hold();
}

void recorder_release_after_fork(bool is_child) {
    if (!is_child) {
        collector_thread_release();
        return;
    }
    collector_thread_forget();
    drain_forget();
    pauses = 0;
}

void recorder_checkpoint(int64_t limit_ns) {
    int64_t usual_ns = collector_thread_limit_waits(limit_ns);
    bool is_done = drain_newest() && run_task(collector_thread_call, drain_checkpoint);
    collector_thread_limit_waits(usual_ns);
    for (struct recording *recording = drain_newest(); is_done && recording; recording = recording->older)
        if (recording->pusher)
            pusher_flush(recording->pusher);
}

void recorder_reopen(void) {
    if (drain_newest())
        run_task(collector_thread_call, drain_reopen);
}

static void finish_last(void) {
    stop_listening();
    drain_finish(subject, true);
}

// Forcing a flush would spoil the records that the others wait for.
static void finish_one_of_several(void) {
    drain_run();
    drain_finish(subject, buffers_are_read(subject->seal_mark));
}

bool recorder_close(struct recording *recording) {
    recorder_meet_driver();
    bool last = recorder_is_last(recording);
    if (!last && !recording->seal_mark)
        recorder_mark(recording);
    if (recorder_is_stuck())
        return false;
    subject = recording;
    return last ? run_task(collector_thread_stop, finish_last)
                : run_task(collector_thread_call, finish_one_of_several);
}

// Shutting CUPTI down at exit can crash, so it is only emptied.
static void finish_all(void) {
    if (subscribed) {
        record_watchdog_expect_until(steady_clock_ns());
        kinds_abandon();
        subscription_flush(true);
        subscription_redirect(&listener_after_exit);
    }
    launch_set_recording(false);
    drain_count_last_records();
    while (drain_newest())
        drain_finish(drain_newest(), true);
}

void recorder_close_at_exit(void) {
    exiting_thread = pthread_self();
    recorder_meet_driver();
    struct recording *recording = drain_newest();
    if (!recording || !run_task(collector_thread_stop, finish_all))
        return;
    for (struct recording *older; recording; recording = older) {
        older = recording->older;
        recording_free(recording);
    }
}

// A flush may make CUPTI ask for a buffer for work that it knew of before.
static void take_mark(void) {
    drain_run();
    subject_mark = buffers_mark();
}

uint64_t recorder_mark(struct recording *sealed) {
    if (sealed)
        drain_seal(sealed);
    if (!drain_newest() || !run_task(collector_thread_call, take_mark))
        return 0;
    if (sealed)
        sealed->seal_mark = subject_mark;
    return subject_mark;
}

static void look_at_mark(void) {
    if (!buffers_are_read(subject_mark))
        drain_run();
    found_settled = buffers_are_read(subject_mark) || subscription_has_died();
    if (found_settled)
        drain_run_for_marked_launches();
}

bool recorder_is_settled(uint64_t mark) {
    subject_mark = mark;
    return !subscribed || !run_task(collector_thread_call, look_at_mark) || found_settled;
}

static void push_subject(void) {
    drain_push(subject);
}

void recorder_push(struct recording *recording) {
    subject = recording;
    run_task(collector_thread_call, push_subject);
}

static void pause_all(void) {
    stop_listening();
    for (struct recording *recording = drain_newest(); recording; recording = recording->older)
        recording_begin_gap(recording);
}

void recorder_pause(void) {
    if (pauses++ == 0 && recording_clock_is_running())
        run_task(collector_thread_call, pause_all);
}

int recorder_resume(struct error *error) {
    pauses -= pauses > 0;
    if (pauses || subscribed)
        return 0;
    // Also with no recording open: this is the one moment at which the other tool is known to have stopped.
    other_tool_suspend();
    int result = discovery_refuse_other_tool(NULL, error) == 0 && cupti_api_load(error) == 0
                     ? takeover_cupti(error)
                     : 0;
    return result == 0 && drain_newest() ? start_listening(error) : result;
}

void recorder_lend(void) {
    if (!subscribed)
        return;
    is_lent = true;
    recorder_pause();
}

int recorder_take_back(struct error *error) {
    if (!is_lent)
        return 0;
    is_lent = false;
    return --pauses == 0 && drain_newest() ? start_listening(error) : 0;
}
