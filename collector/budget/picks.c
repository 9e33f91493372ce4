#include "picks.h"

#include "classes.h"
#include "clock.h"
#include "cupti/kinds.h"
#include "lottery.h"
#include "replays.h"

#include <stdatomic.h>
#include <unistd.h>

enum { WINDOW_SHIFT = 16, CACHE_LINE = 64 };

// The parts of a plan that must be read together.
struct windows {
    uint32_t step;
    uint16_t weight, launches; // a weight of 0 without a budget
};

// What each launch between windows reads, on one cache line.
static _Alignas(CACHE_LINE) struct {
    _Atomic struct windows windows;
    _Atomic uint32_t latest; // the latest launch's window, above its window_weight
    _Atomic uint64_t launches, exact_until, position, ns_a_draw, seed;
} shared = {.latest = 1};

static _Atomic uint64_t recorded, guards;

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
static void draw(struct pick *pick, struct windows windows, bool is_replay) {
    uint64_t seed = atomic_load_explicit(&shared.seed, memory_order_relaxed);
    uint64_t position = atomic_fetch_add_explicit(&shared.position, windows.step, memory_order_relaxed);
    uint64_t stretch = (uint64_t)windows.step * windows.launches;
    pick->share.window_weight = lottery_wins(seed, position, stretch) ? windows.weight : 0;
    pick->share.weight = pick->share.window_weight;
    uint32_t own = classes_weight(pick->class, atomic_load_explicit(&shared.ns_a_draw, memory_order_relaxed),
                                  windows.weight);
    // Replays cost so much that few fit into a budget. A graph's own draws at least get their number right.
    if (own < windows.weight || is_replay)
        pick->share.weight = classes_draw(pick->class, own, seed) ? (uint16_t)own : 0;
    pick->is_recorded = pick->share.weight || pick->share.window_weight ||
                        lottery_wins(seed, position + windows.step, stretch);
}

static struct pick pick_under_budget(const struct call *call, struct windows windows, uintptr_t graph) {
    struct pick pick = {EXACT_SHARE, classes_find(calls_likeness(call)), true, 0, 0};
    if (atomic_fetch_add_explicit(&shared.launches, 1, memory_order_relaxed) >=
        atomic_load_explicit(&shared.exact_until, memory_order_relaxed))
        draw(&pick, windows, graph);
    pick.share.window = note_latest(pick.is_recorded, pick.share.window_weight);
    if (pick.is_recorded) {
        recorded++;
        classes_note_recorded(pick.class);
        pick.hold = kinds_hold(call->kind->role == CALL_LAUNCH ? KINDS_OF_KERNELS : KINDS_ALL);
    } else if (graph && replays_take(graph)) {
        guards++;
        pick.hold = kinds_hold(KINDS_ALL);
    } else {
        kinds_rest();
    }
    pick.phase = kinds_phase();
    return pick;
}

struct pick picks_make(const struct call *call) {
    struct windows windows = atomic_load_explicit(&shared.windows, memory_order_acquire);
    struct pick pick = {picks_share_now(), NO_CLASS, true, 0, 0};
    if (!call_role_queues_work(call->kind->role))
        return pick;
    uintptr_t graph = calls_graph(call);
    if (windows.weight)
        pick = pick_under_budget(call, windows, graph);
    else
        pick.share = (struct share){1, 1, note_latest(true, 1)};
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
    shared.exact_until = shared.launches + plan->exact_launches;
    shared.windows = (struct windows){(uint32_t)lottery_step(plan->weight, plan->window_launches),
                                      plan->weight, plan->window_launches};
    if (!had_budget)
        kinds_pin(false);
}

uint64_t picks_take_counts(struct usage *usage) {
    static uint64_t taken;
    uint64_t counted = atomic_exchange(&recorded, 0);
    uint64_t launches = shared.launches - taken;
    taken += launches;
    usage->launches = (double)launches;
    usage->recorded_launches = (double)(counted + atomic_exchange(&guards, 0));
    return launches > counted ? launches - counted : 0;
}
