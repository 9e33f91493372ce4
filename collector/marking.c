#include "marking.h"

#include "budget/replays.h"
#include "clock.h"
#include "cupti/api.h"
#include "cupti/body_buffer.h"
#include "cupti/device_launch.h"
#include "cupti/kinds.h"
#include "cupti/markers.h"
#include "graphs/execs.h"
#include "stacks/slow_path.h"
#include "steady_clock.h"

// The earlier work may be waiting for something that this thread does next.
#define MAX_REPLAY_WAIT_NS (30 * SECOND)

enum { REPLAY_WAIT_STEP_NS = 100000 };

static bool prepare(struct launching_thread *thread, const struct call *call) {
    thread->is_marking = true;
    bool is_ready = markers_prepare(call);
    thread->is_marking = false;
    return is_ready;
}

static void queue(struct launching_thread *thread, const struct call *call, enum marker marker) {
    uint32_t hold = kinds_hold(KINDS_ALL);
    thread->is_marking = true;
    markers_queue(call, marker);
    thread->is_marking = false;
    kinds_release(hold);
}

static void announce(const struct call *call, uint32_t exec, enum event_kind kind) {
    events_add(&(struct event){.kind = (uint8_t)kind,
                               .start_ns = steady_clock_ns(),
                               .address = exec,
                               .correlation_id = call->id,
                               .device = cupti_api_device_of(call->context)});
}

// Under a budget a replay that is not picked may be recorded all the same, and its bodies' records must not
// be taken for another's.
static bool may_have_records(const struct launching_thread *thread) {
    return thread->pick.is_recorded || picks_may_have_record(&thread->pick);
}

// A replay that is in its loops dies of a launch failure if its graph is launched again, traced where it was
// not or the reverse. That shows on a GPU that other processes share. Markers tell of traced replays on any
// stream; of the others, only those on this stream can be known.
static void await_earlier_replays(struct launching_thread *thread, const struct call *call, uint32_t exec) {
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_REPLAY_WAIT_NS;
    uint32_t latest = execs_traced_under_way(exec);
    thread->is_marking = true;
    while ((execs_traced_under_way(exec) || markers_stream_is_busy(call)) &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        slow_path_sleep(REPLAY_WAIT_STEP_NS);
    thread->is_marking = false;
    execs_end_replay(exec, latest);
}

static bool may_have_loops(struct exec exec) {
    return exec.kind == EXEC_CONDITIONAL || exec.kind == EXEC_HIDES_TURNS || exec.kind == EXEC_UNKNOWN;
}

void marking_enter(struct launching_thread *thread, const struct call *call) {
    if (call->kind->role != CALL_REPLAY || call->kind->is_runtime)
        return;
    thread->is_marked = thread->suspends_kernels = false;
    uint32_t id = graph_events_exec_id(calls_graph(call));
    struct exec exec = execs_find(id);
    if (!id || exec.kind == EXEC_PLAIN)
        return;
    bool is_followed = exec.kind == EXEC_UNTRACEABLE || may_have_records(thread);
    bool has_bodies = is_followed && exec.kind == EXEC_CONDITIONAL;
    bool is_traced = has_bodies && body_buffer_reserve(cupti_api_device_of(call->context), exec.body_records);
    thread->suspends_kernels =
        exec.kind == EXEC_UNTRACEABLE || (has_bodies && !is_traced && body_buffer_can_overrun());
    if (may_have_loops(exec) &&
        execs_note_tracing(id, kinds_opening(), is_followed && !thread->suspends_kernels ? TRACED : UNTRACED))
        await_earlier_replays(thread, call, id);
    if (!is_followed)
        return;
    if (exec.kind == EXEC_UNKNOWN) // a budget goes on tracing it until its replays have told
        replays_note_counted(calls_graph(call));
    else if (may_have_loops(exec))
        kinds_keep_on();
    if (is_traced)
        execs_begin_traced(id, call->id);
    thread->is_marked = prepare(thread, call);
    announce(call, id, thread->suspends_kernels ? EVENT_UNTRACED_REPLAY : EVENT_MARKED);
    if (thread->is_marked && !is_traced)
        queue(thread, call, MARKER_OF_START);
    if (thread->suspends_kernels)
        kinds_suspend_kernels();
}

void marking_leave(struct launching_thread *thread, const struct call *call) {
    if (call->kind->is_runtime)
        return;
    // Another thread may have kept the kernels from being recorded.
    bool was_suspended = thread->suspension % 2 || thread->suspension != kinds_suspension();
    if (was_suspended && !thread->suspends_kernels && thread->pick.is_recorded && !thread->call_made_node &&
        calls_has_launched(call))
        events_add(&(struct event){.kind = EVENT_UNRECORDED, .site = thread->call.site});
    if (call->kind->role == CALL_REPLAY) {
        if (thread->suspends_kernels)
            kinds_resume_kernels();
        if (thread->is_marked && calls_has_launched(call))
            queue(thread, call, MARKER_OF_END);
        thread->is_marked = thread->suspends_kernels = false;
    } else if (device_launch_is_possible() && thread->pick.is_recorded && calls_has_launched(call) &&
               device_launch_of(*call->kernel) && prepare(thread, call)) {
        announce(call, 0, EVENT_MARKED);
        queue(thread, call, MARKER_OF_END);
    }
}
