#include "collector/launch/launch.h"

#include "collector/adapters/torch/backward.h"
#include "collector/host/slow_path.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/launch/links.h"
#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/kinds.h"
#include "collector/sources/cupti/graphs/marker_insertion.h"

enum { NOT_ENTERED = -1 };

static _Atomic uint64_t epoch;
static atomic_bool is_recording, sought_hook;

struct site launch_site_of(struct launching_thread *thread, const char *call) {
    struct site site = {ROOT_STACK, thread->labels};
    if (thread->runs_autograd)
        links_site(&site);
    return capture_site(thread->capture, site, call);
}

// A caller counts even while nothing records, or its work could go to one that comes after recording begins.
static int enter_backward(void) {
    struct launching_thread *thread = thread_current();
    if (!thread || thread->runs_autograd) // a checkpoint's call, which is in that thread's own stack
        return NOT_ENTERED;
    struct site site = {ROOT_STACK, thread->labels};
    if (launch_is_recording()) {
        site = launch_site_of(thread, NULL);
        site.stack = open_ranges_append(&thread->ranges, site.stack, capture_task(thread->capture));
    }
    return links_enter(site);
}

static void leave_backward(int entered) {
    if (entered != NOT_ENTERED && thread_current())
        links_leave(entered);
}

static bool install_hook(void) {
    static const struct backward_listener listener = {enter_backward, leave_backward};
    sigset_t signals;
    slow_path_enter(&signals);
    bool installed = backward_hook_install(&listener);
    slow_path_leave(&signals);
    return installed;
}

int launch_init(struct error *error) {
    int result = thread_init(error);
    if (result < 0)
        return result;
    capture_init();
    install_hook();
    return 0;
}

// PyTorch may be imported after recording began, but it launches something before its first backward pass.
static void notice_torch(void) {
    if (!install_hook() && !atomic_exchange(&sought_hook, true))
        warn_user("this PyTorch's backward pass will not show under the line that calls it");
    atomic_store(&sought_hook, true);
}

// A driver call within a runtime call has its id.
static bool is_in(const struct launching_thread *thread, const struct call *call) {
    return thread->call_kind && thread->call.correlation_id == call->id;
}

static void find_site(struct launching_thread *thread) {
    struct site site = launch_site_of(thread, thread->call_kind->name);
    thread->call.site.stack = open_ranges_append(&thread->ranges, site.stack, capture_task(thread->capture));
    thread->call.site.labels = site.labels;
    if (!atomic_load_explicit(&sought_hook, memory_order_relaxed) && capture_has_met_torch(thread->capture))
        notice_torch();
}

static void find_device(struct launching_thread *thread, const struct call *call) {
    if (call->context_id != thread->context) {
        thread->context = call->context_id;
        thread->call.device = cupti_api_device_of(call->context);
    }
}

// Any call that is still open is dropped: CUPTI was given up before its end.
static void begin(struct launching_thread *thread, const struct call *call) {
    sampler_end(&thread->decision);
    // Before the pick, or a recording that opens meanwhile to be exact could get an estimate.
    thread->call.site.epoch = (uint16_t)atomic_load_explicit(&epoch, memory_order_acquire);
    thread->decision = sampler_decide(&thread->sampler, call);
    thread->call_kind = call->kind;
    thread->call_made_node = false;
    thread->call.correlation_id = call->id;
    thread->suspension = kinds_suspension();
    if (!thread->decision.is_recorded)
        return;
    if (call_role_queues_work(call->kind->role))
        correlation_prefetch(call->id);
    find_site(thread);
    thread->call.sampling = thread->decision.sampling;
    find_device(thread, call);
    struct sample_weight sampling = thread->decision.sampling;
    atomic_store_explicit(
        &thread->open_call,
        ((struct open_call){thread->call.site.epoch, sampling.window, (uint8_t)call->kind->role,
                            thread->call.device, sampling.weight == 1 && sampling.window_weight == 1}),
        memory_order_relaxed);
    thread->call.start_ns = call_clock_now(&thread->clock); // last, so that our own time is not the call's
    atomic_store_explicit(&thread->call_start_ns, thread->call.start_ns, memory_order_release);
}

// A record of a launch that is not recorded must be told from one that came without a callback.
static void store_if_it_has_record(const struct launching_thread *thread, uint32_t id) {
    const struct sampler_decision *decision = &thread->decision;
    if (decision->is_recorded || sampler_may_have_record(decision))
        correlation_store(id, decision->is_recorded ? thread->call.site : (struct launch_site){0},
                          decision->sampling, decision->class);
}

void launch_enter(const struct call *call) {
    struct launching_thread *thread = thread_current();
    if (!thread || thread->is_marking)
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
        if (!thread || !thread->call_kind)
            return;
        if (!thread->decision.is_recorded)
            find_site(thread);
        thread->call_made_node = true;
        event.site = thread->call.site;
    }
    events_add(&event);
}

static void note_effect(struct event effect, const struct call *call) {
    if (!calls_read_effect(call, &effect))
        return;
    if (call->kind->is_pooled &&
        (effect.device = cupti_api_device_holding(effect.address, effect.device)) == NO_DEVICE)
        return;
    events_add(&effect);
}

static void leave_recorded(struct launching_thread *thread, const struct call *call) {
    struct event *event = &thread->call;
    event->end_ns = call_clock_now(&thread->clock);
    event->thread = thread->id;
    find_device(thread, call); // the call may have made the context
    // In a graph capture an allocation only makes a node.
    if (call->kind->effect && !thread->call_made_node)
        note_effect(*event, call);
    if (call->kind != thread->call_kind)
        return;
    if (call_role_queues_work(call->kind->role))
        correlation_note_return(call->id, event->end_ns);
    event->kind = EVENT_CALL;
    event->role = (uint8_t)call->kind->role;
    event->awaits_record = !thread->call_made_node && calls_has_launched(call);
    if (thread->mpi_frame)
        thread->mpi_call.inner_ns += (event->end_ns - event->start_ns) * event->sampling.weight;
    if (event->sampling.weight || event->sampling.window_weight)
        events_add(event);
}

void launch_leave(const struct call *call) {
    struct launching_thread *thread = thread_current();
    if (!thread || thread->is_marking || !is_in(thread, call))
        return;
    if (call->kind->role == CALL_LAUNCH || call->kind->role == CALL_REPLAY)
        marker_insertion_leave(thread, call);
    else if (call->kind->role == CALL_INSTANTIATE)
        graph_events_end_call(call, &thread->instantiation, note_node);
    if (thread->decision.is_recorded)
        leave_recorded(thread, call);
    if (call->kind != thread->call_kind)
        return;
    if (!thread->decision.is_recorded)
        store_if_it_has_record(thread, call->id);
    sampler_end(&thread->decision);
    thread->call_kind = NULL;
    atomic_store_explicit(&thread->call_start_ns, 0, memory_order_release);
}

void launch_note_graph_event(uint32_t id, const void *data) {
    struct launching_thread *thread = thread_current();
    bool instantiates = thread && thread->call_kind && thread->call_kind->role == CALL_INSTANTIATE;
    graph_events_take(id, data, instantiates ? &thread->instantiation : NULL, note_node);
}

void launch_note_context_end(const void *context) {
    events_add(&(struct event){.kind = EVENT_CONTEXT_END,
                               .end_ns = steady_clock_ns(),
                               .other = (uintptr_t)context,
                               .site.epoch = (uint16_t)launch_epoch_now()});
}

void launch_set_recording(bool recording) {
    atomic_store(&is_recording, recording);
}

bool launch_is_recording(void) {
    return atomic_load_explicit(&is_recording, memory_order_acquire);
}

uint64_t launch_epoch_now(void) {
    return atomic_load(&epoch);
}

void launch_next_epoch(void) {
    atomic_fetch_add(&epoch, 1);
}

uint64_t launch_epoch_from(uint16_t bits) {
    uint64_t now = launch_epoch_now();
    return now - (uint16_t)(now - bits);
}
