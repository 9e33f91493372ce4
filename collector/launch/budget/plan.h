// How much to record so as to keep to a budget. It reckons each round's overhead from its counts, at prices
// that begin as those of an H100 and then follow what is measured, and plans the next. No threads, clocks or
// CUDA.
#pragma once

#include "base/clock.h"
#include "collector/launch/budget/price.h"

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
    double timed_launches, launch_ns; // of the calls that were timed, and did not block
    double blocks, products;          // that adapters followed, without a stack
    double timed_only;                // launches with a stack and no record
};

// In nanoseconds.
struct overhead {
    double recording; // of the launches that were recorded
    double standing;  // what no sampling avoids
};

struct planner {
    double budget;       // a share of the time
    double credit_ns;    // what is left of the past's budget
    struct usage lately; // of the last two seconds or so
    struct price price;
    struct overhead paid; // in the last round
};

// For a planner of all zeros too. It keeps what it has learnt of the program.
struct plan planner_set_budget(struct planner *planner, double budget);
struct plan planner_next(struct planner *planner, const struct usage *round);
// The recent overhead that sampling cannot avoid, as a share of the time.
double planner_fixed_cost(const struct planner *planner);
// How much recording lengthens the gap before a launch's work, or before that of a graph's node.
double planner_gap_cost(const struct planner *planner, bool is_node);
