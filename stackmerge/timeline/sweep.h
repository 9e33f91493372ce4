// One GPU's time, from start to end: what was active at each moment, and the gaps in its work.
// Intervals arrive late, overlapping and in any order. They wait here until the caller knows that no earlier
// one is still to come. Under a budget each counts as its share says, and a gap is one only within a window.
#pragma once

#include "stackmerge/model/profile.h"
#include "stackmerge/timeline/intervals.h"

// A GPU starts work within this time of the launch's return, unless the work has something to wait for.
#define LAUNCH_LATENCY_NS INT64_C(50000)

enum gap_kind {
    GAP_START_UP,
    GAP_LATE_LAUNCH,
    GAP_QUEUED, // the work that ended it had been launched in time
    GAP_NO_LATER_LAUNCH,
};

struct gap {
    enum gap_kind kind;
    int64_t start_ns, end_ns;
    uint32_t stack, labels; // of the late launch; otherwise ROOT_STACK and the sweep's
    uint32_t after;         // the stack that launched the work before it
    // NO_ID, or the stack of a wait that emptied the GPU's queue. Without that wait the host would have been
    // ahead, by as long as it waited, so that much of the following gaps is charged to it.
    uint32_t wait;
    bool follows_wait; // no work lies between the two
    uint16_t weight;   // how many such gaps it stands for
};

enum {
    // At most this many operations wait, and as many calls. Past that the oldest are swept regardless.
    SWEEP_MAX_PENDING = 1 << 19,
    SWEEP_RECENT_WAITS = 4,
};

// How much longer a gap is for being recorded. Only the rest of it is scaled up.
struct gap_costs {
    int64_t launch_ns, node_ns; // before a launch's first operation, and before its others
};

// All zero, with the first five fields set, is a sweep that has seen nothing.
struct sweep {
    struct profile *profile; // gets the series, and LOSS_LATE
    uint32_t labels;
    int64_t origin_ns; // when the process began to record
    void (*on_gap)(void *listener, const struct gap *gap);
    void *listener;

    struct interval_queue work, calls;
    int64_t opened_ns;                       // the start of the time that is being recorded
    int64_t now_ns;                          // how far it has counted
    int64_t until_ns[ACTIVITIES];            // the latest end so far
    struct sample_weight shares[ACTIVITIES]; // of the intervals with those ends
    unsigned maybe_active;                   // a state, without the activities that are known to have ended
    struct interval last;                    // the operation that ends last
    uint16_t next_window;                    // from sweep_begin_gap, until its work comes
    bool has_next_window;
    struct interval waits[SWEEP_RECENT_WAITS];
    uint32_t wait_count, blamed_wait;
    int64_t blame_left_ns;
    struct gap_costs gap_costs;
    // Since it was opened: time that is busy or exactly idle; idle by estimate; and with only calls, less the
    // busy time before.
    int64_t firm_ns, estimated_idle_ns, calls_ns;
    uint16_t reserve_window;
    int64_t reserve_ns,
        estimated_busy_ns; // idle estimates leave room for as much work as the last window had
    int64_t busy_ns;       // since it began
    int64_t counted_ns;    // the sum of what it has added to the series
};

// Recording begins or resumes. Time between closing and opening is neither busy nor idle. `window` is that of
// a launch at this moment.
void sweep_open(struct sweep *sweep, int64_t start_ns, uint16_t window);
void sweep_add(struct sweep *sweep, const struct interval *interval);
// The work that was not recorded is taken to have ended by then, and that of `window` is the next.
void sweep_begin_gap(struct sweep *sweep, int64_t time_ns, uint16_t window);
// Counts the time before the watermark. A gap is reported once it has ended.
void sweep_advance(struct sweep *sweep, int64_t watermark_ns);
// Counts all that has been added, and the last gap.
void sweep_close(struct sweep *sweep, int64_t end_ns, uint16_t window);
void sweep_free(struct sweep *sweep);
