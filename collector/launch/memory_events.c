#include "collector/launch/memory_events.h"

#include "collector/host/devices.h"
#include "collector/host/slow_path.h"
#include "collector/launch/launch.h"
#include "collector/launch/recording_clock.h"

enum { LARGE_BYTES = 1 << 20, MAX_AWAITED_SAVES = 3 };

static atomic_bool is_wanted, has_failed;
static _Atomic unsigned hooked; // a bit for each pool
static void (*_Atomic failure_listener)(void);

void memory_events_want(bool wanted) {
    is_wanted = wanted;
}

bool memory_events_are_wanted(void) {
    return atomic_load_explicit(&is_wanted, memory_order_relaxed);
}

void memory_events_note_hook(enum pool pool, bool is_on) {
    if (is_on)
        hooked |= 1U << pool;
    else
        hooked &= ~(1U << pool);
}

bool memory_events_have_hook(enum pool pool) {
    return atomic_load_explicit(&hooked, memory_order_relaxed) >> pool & 1;
}

bool memory_events_have_any_hook(void) {
    return hooked != 0;
}

static void add_failure(struct event *event, void (*then)(void)) {
    sigset_t signals;
    slow_path_enter(&signals);
    event->gpu_free = devices_free_bytes(event->device);
    events_add(event);
    has_failed = true;
    then();
    slow_path_leave(&signals);
}

static struct launch_site site_of(struct launching_thread *thread, enum event_kind kind,
                                  const struct pool_block *block) {
    bool is_recorded = recording_clock_is_running();
    bool is_small = kind == EVENT_POOL_ALLOCATE && block->bytes < LARGE_BYTES && sampler_has_budget();
    if (kind != EVENT_POOL_FREE && is_recorded && !is_small)
        return launch_brief_site(thread, pool_infos[block->pool].call);
    return (struct launch_site){is_recorded ? SMALL_ALLOCATION : PAUSED_ALLOCATION, NO_LABELS,
                                (uint16_t)launch_epoch_now()};
}

void memory_events_add(enum event_kind kind, const struct pool_block *block) {
    struct launching_thread *thread =
        memory_events_are_wanted() && memory_events_have_hook(block->pool) ? thread_current() : NULL;
    if (!thread || !block->bytes || block->device >= MAX_GPUS)
        return;
    struct event event = {
        .pool_used = block->used,
        .end_ns = call_clock_now(&thread->clock),
        .address = block->address,
        .bytes = block->bytes & INT64_MAX,
        .pool_reserved = block->reserved,
        .site = site_of(thread, kind, block),
        .kind = (uint8_t)kind,
        .device = block->device,
        .pool = (uint8_t)block->pool,
        .grown_pool = thread->adapters.grown_pool == block->pool ? POOL_NONE : thread->adapters.grown_pool};
    if (kind == EVENT_OUT_OF_MEMORY)
        add_failure(&event, events_report_backlog);
    else
        events_add(&event);
}

void memory_events_add_failed_call(struct event *event) {
    static atomic_uint awaited;
    void (*listener)(void) = failure_listener;
    bool waits = listener && !hooked && awaited++ < MAX_AWAITED_SAVES;
    event->pool_used = event->pool_reserved = UNKNOWN_BYTES;
    add_failure(event, waits ? listener : events_report_backlog);
}

void memory_events_await_save(void) {
    void (*listener)(void) = failure_listener;
    if (!has_failed || !listener)
        return;
    sigset_t signals;
    slow_path_enter(&signals);
    listener();
    slow_path_leave(&signals);
}

void memory_events_on_failed_call(void (*listener)(void)) {
    failure_listener = listener;
}
