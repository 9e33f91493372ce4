#include "collector/sources/cupti/graphs/marker_insertion.h"

#include "collector/host/steady_clock.h"
#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/kinds.h"
#include "collector/sources/cupti/graphs/body_buffer.h"
#include "collector/sources/cupti/graphs/device_launch.h"
#include "collector/sources/cupti/graphs/execs.h"
#include "collector/sources/cupti/graphs/markers.h"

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
    return thread->decision.is_recorded || sampler_may_have_record(&thread->decision);
}

void marker_insertion_enter(struct launching_thread *thread, const struct call *call) {
    if (call->kind->role != CALL_REPLAY || call->kind->is_runtime)
        return;
    thread->is_marked = thread->suspends_kernels = false;
    uint32_t id = graph_events_exec_id(calls_graph(call));
    struct exec exec = execs_find(id);
    if (!id || exec.kind == EXEC_PLAIN || (exec.kind != EXEC_UNTRACEABLE && !may_have_records(thread)))
        return;
    bool is_traced = exec.kind == EXEC_CONDITIONAL &&
                     body_buffer_reserve(cupti_api_device_of(call->context), exec.body_records);
    thread->suspends_kernels = exec.kind == EXEC_UNTRACEABLE ||
                               (exec.kind == EXEC_CONDITIONAL && !is_traced && body_buffer_can_overrun());
    thread->is_marked = prepare(thread, call);
    announce(call, id, thread->suspends_kernels ? EVENT_UNTRACED_REPLAY : EVENT_MARKED);
    if (thread->is_marked && !is_traced)
        queue(thread, call, MARKER_OF_START);
    if (thread->suspends_kernels)
        kinds_suspend_kernels();
}

void marker_insertion_leave(struct launching_thread *thread, const struct call *call) {
    if (call->kind->is_runtime)
        return;
    // Another thread may have kept the kernels from being recorded.
    bool was_suspended = thread->suspension % 2 || thread->suspension != kinds_suspension();
    if (was_suspended && !thread->suspends_kernels && thread->decision.is_recorded &&
        !thread->call_made_node && calls_has_launched(call))
        events_add(&(struct event){.kind = EVENT_UNRECORDED, .site = thread->call.site});
    if (call->kind->role == CALL_REPLAY) {
        if (thread->suspends_kernels)
            kinds_resume_kernels();
        if (thread->is_marked && calls_has_launched(call))
            queue(thread, call, MARKER_OF_END);
        thread->is_marked = thread->suspends_kernels = false;
    } else if (device_launch_is_possible() && thread->decision.is_recorded && calls_has_launched(call) &&
               device_launch_of(*call->kernel) && prepare(thread, call)) {
        announce(call, 0, EVENT_MARKED);
        queue(thread, call, MARKER_OF_END);
    }
}
