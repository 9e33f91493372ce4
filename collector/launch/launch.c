#include "collector/launch/launch.h"

#include "collector/launch/links.h"

static _Atomic uint64_t epoch;
static void (*_Atomic work_listener)(void);

static struct site base_of(const struct launching_thread *thread) {
    struct site site = {ROOT_STACK, thread->labels};
    if (thread->is_worker)
        links_site(&site);
    return site;
}

static struct launch_site add_ranges(struct launching_thread *thread, struct site site) {
    return (struct launch_site){
        open_ranges_append(&thread->ranges, site.stack, capture_task(thread->capture)), site.labels,
        (uint16_t)atomic_load_explicit(&epoch, memory_order_relaxed)};
}

struct site launch_site_of(struct launching_thread *thread, const char *call) {
    return capture_site(thread->capture, base_of(thread), call);
}

struct launch_site launch_site_in_ranges(struct launching_thread *thread, const char *call) {
    return add_ranges(thread, launch_site_of(thread, call));
}

struct launch_site launch_brief_site(struct launching_thread *thread, const char *call) {
    return add_ranges(thread, capture_brief_site(thread->capture, base_of(thread), call));
}

void launch_decide(struct launching_thread *thread, enum call_role role, uintptr_t graph,
                   uint64_t class_key) {
    // Before the decision, or a recording that opens meanwhile to be exact could get an estimate.
    thread->call.site.epoch = (uint16_t)atomic_load_explicit(&epoch, memory_order_acquire);
    thread->decision = sampler_decide(&thread->sampler, role, graph, class_key);
}

void launch_begin(struct launching_thread *thread, const char *name, enum call_role role,
                  uint32_t correlation_id) {
    struct event *call = &thread->call;
    thread->call_name = name;
    call->correlation_id = correlation_id;
    uint32_t launches = atomic_load_explicit(&thread->launches, memory_order_relaxed);
    atomic_store_explicit(&thread->launches, launches + call_role_queues_work(role), memory_order_relaxed);
    if (!sampler_is_timed(&thread->decision))
        return;
    if (call_role_queues_work(role))
        correlation_prefetch(correlation_id);
    struct launch_site site = launch_site_in_ranges(thread, name);
    struct sample_weight sampling = call->sampling = thread->decision.sampling;
    call->site = (struct launch_site){site.stack, site.labels, call->site.epoch};
    call->call_weight = thread->decision.call_weight;
    call->role = (uint8_t)role;
    call->thread = thread->id;
    atomic_store_explicit(&thread->call_stack, site.stack, memory_order_relaxed);
    atomic_store_explicit(&thread->open_call,
                          ((struct open_call){call->site.epoch, sampling.window, call->role, call->device,
                                              sampling.weight == 1 && sampling.window_weight == 1}),
                          memory_order_relaxed);
    call->start_ns = call_clock_now(&thread->clock); // last, so that our own time is not the call's
    atomic_store_explicit(&thread->call_start_ns, call->start_ns, memory_order_release);
}

void launch_end(struct launching_thread *thread, bool awaits_record) {
    struct event *call = &thread->call;
    if (sampler_is_timed(&thread->decision)) {
        if (thread->decision.is_recorded && call_role_queues_work(call->role))
            correlation_note_return(call->correlation_id, call->end_ns);
        atomic_store_explicit(&thread->call_end_ns, call->end_ns, memory_order_relaxed);
        call->kind = EVENT_CALL;
        call->awaits_record = awaits_record;
        if (thread->host_call_frame)
            thread->host_call.inner_ns += (call->end_ns - call->start_ns) * call->call_weight;
        if (call->call_weight || call->sampling.weight || call->sampling.window_weight)
            events_add(call);
    }
    thread->call_name = NULL;
    atomic_store_explicit(&thread->call_start_ns, 0, memory_order_release);
}

void launch_on_next_work(void (*listener)(void)) {
    work_listener = listener;
}

void launch_note_work(void) {
    void (*listener)(void) = atomic_load_explicit(&work_listener, memory_order_relaxed)
                                 ? atomic_exchange(&work_listener, NULL)
                                 : NULL;
    if (listener)
        listener();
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
