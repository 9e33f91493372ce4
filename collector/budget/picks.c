#include "picks.h"

#include "classes.h"
#include "clock.h"
#include "cupti/kinds.h"
#include "lottery.h"
#include "replays.h"

#include <stdatomic.h>
#include <unistd.h>

enum { WINDOW_SHIFT = 16, CACHE_LINE = 64, LAUNCHES_A_REPORT = 16 };

// The parts of a plan that must be read together.
struct windows {
    uint16_t weight; // 0 without a budget
    uint8_t launches;
    bool by_thread;
};

// What each launch between windows needs, on one cache line.
static _Alignas(CACHE_LINE) struct {
    _Atomic struct windows windows;
    _Atomic uint32_t latest; // the latest launch's window, above its window_weight
    atomic_bool is_exact, records_next, was_sampled;
    _Atomic struct ticket next;
    _Atomic uint64_t ns_a_draw, seed, latest_picker;
} shared = {.latest = 1};

static _Alignas(CACHE_LINE) _Atomic uint64_t launches, handovers, pickers, exact_until, recorded;

// Each thread reports in batches, since an atomic addition is a good part of what a launch costs here.
static void count_launch(struct picker *picker) {
    picker->number = picker->number ? picker->number : ++pickers;
    if (atomic_load_explicit(&shared.latest_picker, memory_order_relaxed) != picker->number) {
        atomic_store_explicit(&shared.latest_picker, picker->number, memory_order_relaxed);
        picker->handovers++;
    }
    if (++picker->launches < picker->batch)
        return;
    picker->batch += picker->batch < LAUNCHES_A_REPORT; // small at first, for threads that live briefly
    if (picker->handovers)
        handovers += picker->handovers;
    if ((launches += picker->launches) >= exact_until && shared.is_exact)
        shared.is_exact = false;
    picker->launches = picker->handovers = 0;
}

// Begins or ends a window if need be, and returns its number.
static uint16_t note_latest(bool in_window, uint16_t window_weight) {
    uint32_t old = atomic_load_explicit(&shared.latest, memory_order_relaxed);
    for (;;) {
        uint32_t window = old >> WINDOW_SHIFT;
        uint32_t latest = (window + (window % 2 == in_window)) << WINDOW_SHIFT | window_weight;
        if (latest == old || atomic_compare_exchange_weak(&shared.latest, &old, latest))
            return (uint16_t)(latest >> WINDOW_SHIFT);
    }
}

// The launch before a window is recorded too, since the window's first gap begins where its work ends.
static void draw(struct picker *picker, struct pick *pick, struct windows windows, bool is_replay) {
    uint64_t seed = atomic_load_explicit(&shared.seed, memory_order_relaxed);
    uint64_t line = windows.by_thread ? hash_mix(seed, picker->number) : seed;
    // Two threads may take one ticket, which changes nobody's chance.
    struct ticket own =
        windows.by_thread ? picker->next : atomic_load_explicit(&shared.next, memory_order_relaxed);
    own = own.weight ? own : lottery_next(own, windows.weight, windows.launches);
    struct ticket next = lottery_next(own, windows.weight, windows.launches);
    if (windows.by_thread)
        picker->next = next;
    else
        atomic_store_explicit(&shared.next, next, memory_order_relaxed);
    pick->share.weight = pick->share.window_weight = lottery_prize(own, line);
    uint16_t weight = classes_weight(
        pick->class, atomic_load_explicit(&shared.ns_a_draw, memory_order_relaxed), windows.weight);
    // Replays cost so much that few fit into a budget. A graph's own draws at least get their number right.
    if (weight < windows.weight || is_replay)
        pick->share.weight = classes_draw(pick->class, weight, seed);
    pick->is_recorded = pick->share.weight || pick->share.window_weight || lottery_prize(next, line);
}

static struct pick pick_under_budget(struct picker *picker, const struct call *call, struct windows windows,
                                     uintptr_t graph) {
    struct pick pick = {EXACT_SHARE, classes_find(calls_likeness(call)), true, 0, 0};
    count_launch(picker);
    if (atomic_load_explicit(&shared.records_next, memory_order_relaxed))
        shared.records_next = false;
    else if (!atomic_load_explicit(&shared.is_exact, memory_order_relaxed))
        draw(picker, &pick, windows, graph);
    if ((pick.share.weight != 1 || pick.share.window_weight != 1) &&
        !atomic_load_explicit(&shared.was_sampled, memory_order_relaxed))
        shared.was_sampled = true;
    pick.share.window = note_latest(pick.is_recorded, pick.share.window_weight);
    if (pick.is_recorded) {
        recorded++;
        classes_note_recorded(pick.class);
        pick.hold = kinds_hold(call->kind->role == CALL_LAUNCH ? KINDS_OF_KERNELS : KINDS_ALL);
    } else if (graph && replays_take(graph)) {
        recorded++;
        pick.hold = kinds_hold(KINDS_ALL);
    } else {
        kinds_rest();
    }
    pick.phase = kinds_phase();
    return pick;
}

struct pick picks_make(struct picker *picker, const struct call *call) {
    struct pick pick = {.class = NO_CLASS, .is_recorded = true};
    if (!call_role_queues_work(call->kind->role)) {
        pick.share = picks_share_now();
        return pick;
    }
    struct windows windows = atomic_load_explicit(&shared.windows, memory_order_acquire);
    uintptr_t graph = calls_graph(call);
    if (windows.weight && !kinds_are_kept_on()) {
        pick = pick_under_budget(picker, call, windows, graph);
    } else {
        kinds_switch_on(KINDS_ALL);
        pick.share = (struct share){1, 1, note_latest(true, 1)};
    }
    // Also without a budget: one may begin before this replay's times are read.
    if (graph && pick.is_recorded)
        replays_note_counted(graph);
    return pick;
}

void picks_end(struct pick *pick) {
    if (pick->hold)
        kinds_release(pick->hold);
    pick->hold = 0;
}

bool picks_may_have_record(const struct pick *pick) {
    return pick->phase % 2 || pick->phase != kinds_phase();
}

struct share picks_share_now(void) {
    uint32_t latest = atomic_load_explicit(&shared.latest, memory_order_relaxed);
    return (struct share){1, (uint16_t)latest, (uint16_t)(latest >> WINDOW_SHIFT)};
}

bool picks_record_next(void) {
    shared.records_next = true;
    uint16_t window = picks_share_now().window;
    return note_latest(true, 1) != window;
}

void picks_follow(const struct plan *plan) {
    bool had_budget = atomic_load(&shared.windows).weight;
    if (!plan) {
        kinds_pin(true);
        shared.windows = (struct windows){0};
        note_latest(true, 1);
        return;
    }
    if (!shared.seed)
        shared.seed = hash_mix((uint64_t)clock_ns(CLOCK_REALTIME), (uint64_t)getpid());
    shared.ns_a_draw = plan->ns_a_draw;
    exact_until = launches + plan->exact_launches;
    shared.is_exact = plan->exact_launches > 0;
    shared.windows = (struct windows){plan->weight, plan->window_launches, plan->by_thread};
    if (!had_budget)
        kinds_pin(false);
}

bool picks_take_counts(struct usage *usage) {
    static uint64_t taken;
    uint64_t all = launches;
    usage->launches = (double)(all - taken);
    taken = all;
    usage->recorded_launches = (double)atomic_exchange(&recorded, 0);
    usage->handovers = (double)atomic_exchange(&handovers, 0);
    return atomic_exchange(&shared.was_sampled, false);
}
