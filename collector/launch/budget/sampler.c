#include "collector/launch/budget/sampler.h"

#include "base/clock.h"
#include "collector/launch/budget/classes.h"
#include "collector/launch/budget/replays.h"

#include <stdatomic.h>
#include <unistd.h>

enum { WINDOW_SHIFT = 16, CACHE_LINE = 64, LAUNCHES_A_REPORT = 16, LEAST_WEIGHT_FOR_TRIALS = 8 };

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
    atomic_bool is_exact, records_next, was_sampled, is_set_aside;
    _Atomic struct stratum_position next;
    _Atomic uint64_t ns_a_draw, seed, latest_thread;
} shared = {.latest = 1};

static _Alignas(CACHE_LINE) _Atomic uint64_t launches, thread_switches, thread_count,
    exact_until, recorded, switches, products;

// Each thread reports in batches, since an atomic addition is a good part of what a launch costs here.
static void count_launch(struct thread_sampler *sampler) {
    sampler->number = sampler->number ? sampler->number : ++thread_count;
    if (atomic_load_explicit(&shared.latest_thread, memory_order_relaxed) != sampler->number) {
        atomic_store_explicit(&shared.latest_thread, sampler->number, memory_order_relaxed);
        sampler->thread_switches++;
    }
    sampler->products += sampler->part == LAUNCH_FIRST_OF_PRODUCT;
    if (++sampler->launches < sampler->batch)
        return;
    sampler->batch += sampler->batch < LAUNCHES_A_REPORT; // small at first, for threads that live briefly
    if (sampler->thread_switches)
        thread_switches += sampler->thread_switches;
    if (sampler->products)
        products += sampler->products;
    if ((launches += sampler->launches) >= exact_until && shared.is_exact)
        shared.is_exact = false;
    sampler->launches = sampler->thread_switches = sampler->products = 0;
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
static void draw(struct thread_sampler *sampler, struct sampler_decision *decision, struct windows windows,
                 bool is_replay) {
    uint64_t seed = atomic_load_explicit(&shared.seed, memory_order_relaxed);
    uint64_t line = windows.by_thread ? hash_mix(seed, sampler->number) : seed;
    // Two threads may take the same position, which changes no launch's probability.
    struct stratum_position own =
        windows.by_thread ? sampler->next : atomic_load_explicit(&shared.next, memory_order_relaxed);
    own = own.weight ? own : stratified_draw_next(own, windows.weight, windows.launches);
    struct stratum_position next = stratified_draw_next(own, windows.weight, windows.launches);
    if (windows.by_thread)
        sampler->next = next;
    else
        atomic_store_explicit(&shared.next, next, memory_order_relaxed);
    uint32_t behind = stratified_draw_behind(own, line);
    struct draw drawn = stratified_draw_at(own, behind);
    decision->sampling.window_weight = drawn.weight;
    bool leads =
        next.place ? behind + 1 == stratified_draw_size(own) : stratified_draw_weight(next, line) > 0;
    if (leads && !drawn.weight && !sampler->trial.left && own.weight >= LEAST_WEIGHT_FOR_TRIALS)
        trial_begin(&sampler->trial, stratified_draw_size(own) / 4);
    uint16_t weight =
        sampler->part == LAUNCH_LATER_OF_PRODUCT
            ? windows.weight
            : classes_weight(decision->class, atomic_load_explicit(&shared.ns_a_draw, memory_order_relaxed),
                             windows.weight);
    // Replays cost so much that few fit into a budget. A graph's own draws at least get their number right.
    if (weight < windows.weight || is_replay)
        drawn = classes_draw(decision->class, weight, seed);
    decision->sampling.weight = drawn.weight;
    decision->call_weight = drawn.opposite;
    decision->is_recorded = drawn.weight || decision->sampling.window_weight || leads;
}

static struct sampler_decision decide_under_budget(struct thread_sampler *sampler, struct windows windows,
                                                   uintptr_t graph, uint64_t class_key) {
    struct sampler_decision decision = {EXACT_WEIGHT, classes_find(class_key), true, true, true, 1};
    count_launch(sampler);
    if (atomic_load_explicit(&shared.records_next, memory_order_relaxed))
        shared.records_next = false;
    else if (!atomic_load_explicit(&shared.is_exact, memory_order_relaxed))
        draw(sampler, &decision, windows, graph);
    if (sampler->part == LAUNCH_LATER_OF_PRODUCT) {
        decision.sampling.weight = sampler->product_weight;
        decision.is_recorded = decision.is_recorded || decision.sampling.weight;
    }
    if ((decision.sampling.weight != 1 || decision.sampling.window_weight != 1) &&
        !atomic_load_explicit(&shared.was_sampled, memory_order_relaxed))
        shared.was_sampled = true;
    decision.sampling.window = note_latest(decision.is_recorded, decision.sampling.window_weight);
    if (decision.is_recorded && sampler->part != LAUNCH_LATER_OF_PRODUCT)
        classes_note_recorded(decision.class);
    decision.needs_record = decision.is_recorded || (graph && replays_take(graph));
    if (decision.needs_record)
        recorded++;
    if (sampler->trial.left)
        trial_count(&sampler->trial, decision.needs_record);
    return decision;
}

struct sampler_decision sampler_decide(struct thread_sampler *sampler, enum call_role role, uintptr_t graph,
                                       uint64_t class_key) {
    struct sampler_decision decision = {.class = NO_CLASS, .is_recorded = true, .call_weight = 1};
    if (!call_role_queues_work(role)) {
        decision.sampling = sampler_weight_now();
        return decision;
    }
    struct windows windows = atomic_load_explicit(&shared.windows, memory_order_acquire);
    if (windows.weight && !sampler_budget_is_set_aside())
        decision = decide_under_budget(sampler, windows, graph, class_key);
    else
        decision.sampling = (struct sample_weight){1, 1, note_latest(true, 1)};
    // Only its record tells whether a copy was pageable.
    if (role == CALL_COPY || role == CALL_BLOCKING_COPY)
        decision.call_weight = decision.sampling.weight;
    if (sampler->part == LAUNCH_FIRST_OF_PRODUCT)
        sampler->product_weight = decision.sampling.weight;
    // Also without a budget: one may begin before this replay's times are read.
    if (graph && decision.is_recorded)
        replays_note_counted(graph);
    return decision;
}

bool sampler_has_budget(void) {
    return atomic_load(&shared.windows).weight && !shared.is_set_aside;
}

void sampler_set_budget_aside(void) {
    shared.is_set_aside = true;
}

bool sampler_budget_is_set_aside(void) {
    return shared.is_set_aside;
}

void sampler_note_switches(int count) {
    switches += (uint64_t)count;
}

struct sample_weight sampler_weight_now(void) {
    uint32_t latest = atomic_load_explicit(&shared.latest, memory_order_relaxed);
    return (struct sample_weight){1, (uint16_t)latest, (uint16_t)(latest >> WINDOW_SHIFT)};
}

bool sampler_record_next(void) {
    shared.records_next = true;
    uint16_t window = sampler_weight_now().window;
    return note_latest(true, 1) != window;
}

void sampler_follow(const struct plan *plan) {
    if (!plan) {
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
}

bool sampler_take_counts(struct usage *usage) {
    static uint64_t taken;
    uint64_t all = launches;
    usage->launches = (double)(all - taken);
    taken = all;
    usage->switches = (double)atomic_exchange(&switches, 0);
    usage->recorded_launches = (double)atomic_exchange(&recorded, 0);
    usage->products = (double)atomic_exchange(&products, 0);
    usage->thread_switches = (double)atomic_exchange(&thread_switches, 0);
    return atomic_exchange(&shared.was_sampled, false);
}
