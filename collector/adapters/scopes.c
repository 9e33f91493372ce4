// The scopes of adapter.h.
#include "collector/adapters/adapter.h"

#include "base/background_thread.h"
#include "collector/host/slow_path.h"
#include "collector/host/steady_clock.h"
#include "collector/launch/launch.h"
#include "collector/launch/recording_clock.h"
#include "collector/stacks/catalog.h"

#include <inttypes.h>
#include <stdio.h>

// Of ranges that were started and have not ended, the oldest give way to new ones past about this many.
enum { STARTED_SLOTS = 4096, PROBES = 8 };

#define BEING_CHANGED UINT64_MAX

struct started {
    _Atomic uint64_t id; // 0 if it is free
    struct event event;
};

static struct started slots[STARTED_SLOTS];
static _Atomic uint64_t last_id;

static void note_dropped(void) {
    if (recording_clock_is_running())
        events_count_dropped();
}

// Returns the range with its site, as it would be if it had found room.
static struct open_range open_range(struct launching_thread *thread, struct open_range range,
                                    const char *name) {
    struct site site = {ROOT_STACK, thread->labels};
    if (recording_clock_is_running())
        site = launch_site_of(thread, NULL);
    else
        capture_find_task(thread->capture);
    range.frame = open_ranges_frame(&thread->ranges, range.domain, name, site.stack);
    struct open_range *placed = open_ranges_add(&thread->ranges, range, capture_task(thread->capture));
    if (!placed) {
        note_dropped();
        return range;
    }
    // Others may end meanwhile and move it, but it stays the last.
    range = *placed;
    // Adding it may have replaced what the task inherits.
    range.site = (struct launch_site){
        open_ranges_append(&thread->ranges, site.stack, capture_find_task(thread->capture)), site.labels, 0};
    range.start_ns = steady_clock_ns();
    thread->ranges.all[thread->ranges.count - 1] = range;
    return range;
}

static struct event event_of(const struct launching_thread *thread, const struct open_range *range) {
    return (struct event){.kind = EVENT_RANGE,
                          .start_ns = range->start_ns,
                          .site = range->site,
                          .bytes = (uint64_t)range->traffic.bytes,
                          .bus_bytes = range->traffic.bus_bytes,
                          .thread = thread->id,
                          .device = NO_DEVICE};
}

static void finish(struct event event) {
    if (!event.start_ns || !recording_clock_is_running())
        return;
    event.end_ns = steady_clock_ns();
    event.site.epoch = (uint16_t)launch_epoch_now();
    events_add(&event);
}

void adapter_note_scope(const char *name, int64_t ns, const struct sized_labels *labels) {
    if (!recording_clock_is_running())
        return;
    sigset_t signals;
    slow_path_enter(&signals);
    uint16_t set =
        label_sets_add(NO_LABELS, (const struct context_labels *)labels->labels, labels->text_size);
    uint32_t stack =
        profile_push_frame(catalog_lock(), ROOT_STACK, (struct frame){name, "", .kind = FRAME_RANGE});
    catalog_unlock();
    slow_path_leave(&signals);
    if (stack != NO_ID && !(set & LABELS_CUT))
        finish((struct event){.kind = EVENT_RANGE,
                              .start_ns = steady_clock_ns() - ns,
                              .site = {stack, set, 0},
                              .thread = (uint32_t)current_thread_id(),
                              .device = NO_DEVICE});
}

void adapter_push_scope(const char *domain, const char *name) {
    struct launching_thread *thread = thread_current();
    if (thread)
        open_range(thread, (struct open_range){.domain = domain}, name);
}

void adapter_push_origin(const char *domain, uint32_t origin) {
    struct launching_thread *thread = thread_current();
    struct open_range *scope =
        thread ? open_ranges_add(&thread->ranges, (struct open_range){.domain = domain, .is_origin = true},
                                 capture_find_task(thread->capture))
               : NULL;
    if (scope)
        scope->outer_origin = capture_swap_origin(thread->capture, origin);
}

void adapter_note_traffic(struct traffic traffic) {
    struct launching_thread *thread = thread_current();
    if (!thread || !thread->ranges.count || thread->ranges.too_deep)
        return;
    thread->ranges.all[thread->ranges.count - 1].traffic = traffic;
    thread->last_node = 0;
}

static void give_to_node(const struct launching_thread *thread, struct traffic traffic) {
    char numbers[64];
    (void)snprintf(numbers, sizeof numbers, "%" PRId64 " %" PRId64, traffic.bytes, traffic.bus_bytes);
    sigset_t signals;
    slow_path_enter(&signals);
    uint32_t stack = profile_push_frame(catalog_lock(), thread->last_node_stack,
                                        (struct frame){MARKER_TRAFFIC, numbers, .kind = FRAME_MARKER});
    catalog_unlock();
    slow_path_leave(&signals);
    if (stack != NO_ID)
        events_add(&(struct event){.kind = EVENT_NODE,
                                   .address = thread->last_node,
                                   .site.stack = stack,
                                   .correlation_id = thread->call.correlation_id});
}

void adapter_pop_scope(const char *domain) {
    struct launching_thread *thread = thread_current();
    struct open_range range;
    if (!thread ||
        !open_ranges_pop(&thread->ranges, domain, capture_find_task(thread->capture)->contexts[0], &range))
        return;
    if (range.is_origin)
        capture_swap_origin(thread->capture, range.outer_origin);
    if (range.traffic.bytes && thread->last_node) {
        give_to_node(thread, range.traffic);
        range.traffic = (struct traffic){0};
    }
    finish(event_of(thread, &range));
}

// NULL if other threads keep changing the slots.
static struct started *claim_slot(uint64_t *id) {
    for (int probe = 0; probe < 2 * PROBES; probe++) {
        *id = ++last_id;
        struct started *slot = &slots[*id % STARTED_SLOTS];
        uint64_t holder = slot->id;
        if (holder == BEING_CHANGED || (holder && probe < PROBES) ||
            !atomic_compare_exchange_strong(&slot->id, &holder, BEING_CHANGED))
            continue;
        if (holder)
            note_dropped();
        return slot;
    }
    note_dropped();
    return NULL;
}

uint64_t adapter_start_scope(const char *domain, const char *name) {
    struct launching_thread *thread = thread_current();
    uint64_t id = BEING_CHANGED;
    struct started *slot = thread ? claim_slot(&id) : NULL;
    if (!slot)
        return id;
    // Until the slot holds the id, the range must not look as if it had ended.
    struct open_range range = {.domain = domain, .slot_id = &slot->id, .id = BEING_CHANGED};
    range = open_range(thread, range, name);
    if (range.start_ns)
        thread->ranges.all[thread->ranges.count - 1].id = id;
    slot->event = event_of(thread, &range);
    slot->id = id;
    return id;
}

void adapter_end_scope(uint64_t id) {
    struct started *slot = &slots[id % STARTED_SLOTS];
    if (!id || id == BEING_CHANGED || !atomic_compare_exchange_strong(&slot->id, &id, BEING_CHANGED))
        return;
    struct event event = slot->event;
    slot->id = 0;
    if (thread_current())
        finish(event);
}

const char *adapter_keep_name(const char *name) {
    if (!thread_current())
        return OTHER_RANGES;
    sigset_t signals;
    slow_path_enter(&signals);
    const char *kept = range_names_keep(name);
    slow_path_leave(&signals);
    return kept;
}
