// How much to record so as to keep to a budget. It estimates each round's overhead from its counts, with
// rough unit costs measured on an H100, and plans the next. No threads, clocks or CUDA.
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stdint.h>

#define ROUND_NS (100 * MILLISECOND) // the collector thread's longest wait between rounds

struct plan {
    uint32_t exact_launches; // so many are all recorded; after them, one in `weight`
    uint16_t weight;
    uint8_t window_launches;
    bool by_thread;     // each thread has windows of its own
    uint64_t ns_a_draw; // as for classes_weight
};

// What happened in a round.
struct usage {
    double ns;
    double launches, recorded_launches, switches, other_events;
    double thread_switches;       // launches that follow one of another thread
    double records, node_records; // all that CUPTI made; those of graphs among them
    double awaited_records;       // those of other launches, whose work the GPU began at once
    // As estimated from the records, which can be far behind the launches.
    double gpu_ns, nodes, ended_launches;
};

struct planner {
    double budget;       // a share of the time
    double credit_ns;    // what is left of the past's budget
    struct usage lately; // of the last two seconds or so
};

// For a planner of all zeros too. It keeps what it has learnt of the program.
struct plan planner_set_budget(struct planner *planner, double budget);
struct plan planner_next(struct planner *planner, const struct usage *round);
// The recent overhead that sampling cannot avoid, as a share of the time.
double planner_fixed_cost(const struct planner *planner);
