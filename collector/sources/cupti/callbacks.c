#include "collector/sources/cupti/callbacks.h"

#include "collector/host/devices.h"
#include "collector/host/steady_clock.h"
#include "collector/launch/launch.h"
#include "collector/launch/memory_events.h"
#include "collector/sources/cupti/call_state.h"
#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/graphs/marker_insertion.h"
#include "collector/sources/cupti/local_memory.h"

// A driver call within a runtime call has its id.
static bool is_in(struct launching_thread *thread, const struct call *call) {
    return call_state_of(thread)->kind && thread->call.correlation_id == call->id;
}

static void find_device(struct launching_thread *thread, const struct call *call) {
    if (call->context_id != call_state_of(thread)->context) {
        call_state_of(thread)->context = call->context_id;
        thread->call.device = cupti_api_device_of(call->context);
    }
}

static void release_hold(struct call_state *state) {
    if (state->hold)
        kinds_release(state->hold);
    state->hold = 0;
}

static void switch_records(struct call_state *state, const struct sampler_decision *decision,
                           enum call_role role) {
    if (!decision->is_under_budget) {
        kinds_switch_on(KINDS_ALL);
        return;
    }
    if (decision->needs_record)
        state->hold = kinds_hold(role == CALL_LAUNCH ? KINDS_OF_KERNELS : KINDS_ALL);
    else
        kinds_switch_off_unless_held();
    state->phase = kinds_phase();
}

// Any call that is still open is dropped: CUPTI was given up before its end.
static void begin(struct launching_thread *thread, const struct call *call) {
    struct call_state *state = call_state_of(thread);
    enum call_role role = call->kind->role;
    bool queues_work = call_role_queues_work(role);
    release_hold(state);
    bool multiplies =
        role == CALL_LAUNCH && thread->product && product_begin_launch(thread->product, call->id);
    thread->sampler.part = !multiplies                      ? LAUNCH_ALONE
                           : thread->product->launches == 1 ? LAUNCH_FIRST_OF_PRODUCT
                                                            : LAUNCH_LATER_OF_PRODUCT;
    uint64_t class_key = 0;
    if (queues_work && sampler_has_budget())
        class_key = multiplies ? product_class_key(thread->product) : calls_class_key(call);
    launch_decide(thread, role, calls_graph(call), class_key);
    if (role == CALL_LAUNCH && thread->decision.is_recorded)
        local_memory_prefetch(call);
    if (multiplies && thread->decision.is_recorded)
        product_report_launch(thread->product, call->id);
    if (queues_work)
        switch_records(state, &thread->decision, role);
    state->kind = call->kind;
    state->made_node = false;
    state->suspension = kinds_suspension();
    if (sampler_is_timed(&thread->decision))
        find_device(thread, call);
    launch_begin(thread, call->kind->name, role, call->id);
}

// A record of a launch that is not sampled must be told from one that came without a callback.
static void store_if_it_has_record(struct launching_thread *thread, uint32_t id) {
    const struct sampler_decision *decision = &thread->decision;
    if (call_may_have_record(thread))
        correlation_store(id, decision->is_recorded ? thread->call.site : (struct launch_site){0},
                          decision->sampling, decision->class);
}

void callbacks_enter(const struct call *call) {
    if (call_role_queues_work(call->kind->role) || call->kind->effect)
        launch_note_work();
    struct launching_thread *thread = thread_current();
    if (!thread || call_state_of(thread)->is_marking)
        return;
    if (!is_in(thread, call))
        begin(thread, call);
    if (call_role_queues_work(call->kind->role)) {
        store_if_it_has_record(thread, call->id);
        marker_insertion_enter(thread, call);
    }
}

static void note_node(uint64_t node, uint64_t original) {
    struct launching_thread *thread = thread_current();
    struct event event = {.kind = original ? EVENT_NODE_COPY : EVENT_NODE,
                          .address = node,
                          .other = original,
                          .correlation_id = thread ? thread->call.correlation_id : 0};
    if (!original) {
        if (!thread || !thread->call_name)
            return;
        call_state_of(thread)->made_node = true;
        if (thread->sampler.part != LAUNCH_ALONE && thread->product && !thread->decision.is_recorded)
            product_report_launch(thread->product, event.correlation_id);
        event.site = thread->decision.is_recorded ? thread->call.site
                                                  : launch_site_in_ranges(thread, thread->call_name);
        if (call_state_of(thread)->kind && call_role_queues_work(call_state_of(thread)->kind->role)) {
            thread->last_node = node;
            thread->last_node_stack = event.site.stack;
        }
    }
    events_add(&event);
}

static void note_effect(const struct launching_thread *thread, const struct call *call) {
    struct event effect = thread->call;
    effect.grown_pool = thread->adapters.grown_pool;
    if (!calls_read_effect(call, &effect))
        return;
    if (effect.kind == EVENT_OUT_OF_MEMORY)
        memory_events_add_failed_call(&effect);
    else if (!call->kind->is_pooled ||
             (effect.device = devices_holding(effect.address, effect.device)) != NO_DEVICE)
        events_add(&effect);
}

void callbacks_leave(const struct call *call) {
    struct launching_thread *thread = thread_current();
    if (!thread || call_state_of(thread)->is_marking || !is_in(thread, call))
        return;
    struct call_state *state = call_state_of(thread);
    bool is_recorded = thread->decision.is_recorded;
    if (call->kind->role == CALL_LAUNCH || call->kind->role == CALL_REPLAY)
        marker_insertion_leave(thread, call);
    else if (call->kind->role == CALL_INSTANTIATE)
        graph_events_end_call(call, &state->instantiation, note_node);
    if (sampler_is_timed(&thread->decision)) {
        thread->call.end_ns = call_clock_now(&thread->clock);
        find_device(thread, call); // the call may have made the context
        // In a graph capture an allocation only makes a node.
        if (call->kind->effect && !state->made_node)
            note_effect(thread, call);
    }
    if ((is_recorded || state->made_node) && calls_has_launched(call))
        local_memory_examine(call, thread->call.device);
    if (call->kind != state->kind)
        return;
    if (!is_recorded)
        store_if_it_has_record(thread, call->id);
    launch_end(thread, is_recorded && !state->made_node && calls_has_launched(call));
    release_hold(state);
    state->kind = NULL;
}

void callbacks_graph_event(uint32_t id, const void *data) {
    struct launching_thread *thread = thread_current();
    struct call_state *state = thread ? call_state_of(thread) : NULL;
    bool instantiates = state && state->kind && state->kind->role == CALL_INSTANTIATE;
    graph_events_take(id, data, instantiates ? &state->instantiation : NULL, note_node);
}

void callbacks_context_end(const void *context) {
    events_add(&(struct event){.kind = EVENT_CONTEXT_END,
                               .end_ns = steady_clock_ns(),
                               .other = (uintptr_t)context,
                               .site.epoch = (uint16_t)launch_epoch_now()});
}
