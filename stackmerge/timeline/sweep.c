#include "stackmerge/timeline/sweep.h"

#include <string.h>

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// Time that lies within one bucket.
struct tally {
    struct bucket bucket;
    int64_t busy_ns, first_ns, last_ns;
    int64_t by_state[STATES];
};

static void flush(struct sweep *sweep, struct tally *tally) {
    if (!tally->bucket.width_ns)
        return;
    struct point point = {.bucket = profile_intern_bucket(sweep->profile, tally->bucket), sweep->labels};
    const int64_t values[] = {[SERIES_BUSY] = tally->busy_ns,
                              [SERIES_FIRST_START] = tally->first_ns - sweep->origin_ns,
                              [SERIES_LAST_END] = tally->last_ns - sweep->origin_ns};
    for (point.series = SERIES_BUSY; point.series <= SERIES_LAST_END && tally->busy_ns; point.series++) {
        point.value = values[point.series];
        (void)profile_add_point(sweep->profile, point);
    }
    sweep->busy_ns += tally->busy_ns;
    point.series = SERIES_STATES;
    for (point.state = 1; point.state < STATES; point.state++) {
        point.value = tally->by_state[point.state];
        sweep->counted_ns += point.value;
        if (point.value)
            (void)profile_add_point(sweep->profile, point);
    }
    memset(tally, 0, sizeof *tally);
}

// Where work overlaps, the lowest sampling weight counts: more work at once does not make the GPU busier. A
// call alone counts only while the GPU is at work of the same window, since otherwise it may be busy with
// work that is not recorded.
static int64_t weight_of(const struct sweep *sweep, unsigned state) {
    if (!(state & STATE_DEVICE)) {
        struct sample_weight call = sweep->shares[__builtin_ctz(state)];
        return call.window == sweep->last.sampling.window ? call.window_weight : 0;
    }
    int64_t weight = UINT16_MAX;
    for (unsigned rest = state & STATE_DEVICE; rest; rest &= rest - 1)
        weight = earlier(weight, sweep->shares[__builtin_ctz(rest)].weight);
    return weight;
}

// Scaled up, one long gap or the work of several streams could be longer than the whole run. So each gets
// only time that is not `taken`. Work comes first, since it is measured better.
static int64_t capped(const struct sweep *sweep, int64_t weight, int64_t taken_ns, int64_t start_ns,
                      int64_t end_ns) {
    if (weight <= 1)
        return weight;
    return later(earlier(weight, (end_ns - sweep->opened_ns - taken_ns) / (end_ns - start_ns)), 1);
}

static void count_state(struct sweep *sweep, struct tally *tally, unsigned state, int64_t end_ns) {
    int64_t weight = weight_of(sweep, state);
    weight = capped(sweep, weight,
                    state & STATE_DEVICE ? sweep->firm_ns : sweep->busy_ns + tally->busy_ns + sweep->calls_ns,
                    sweep->now_ns, end_ns);
    *(state & STATE_DEVICE ? &sweep->firm_ns : &sweep->calls_ns) += (end_ns - sweep->now_ns) * weight;
    sweep->estimated_busy_ns += state & STATE_DEVICE && weight > 1 ? (end_ns - sweep->now_ns) * weight : 0;
    for (int64_t at = sweep->now_ns, next; at < end_ns && weight; at = next) {
        if (at < tally->bucket.start_ns || at >= tally->bucket.start_ns + tally->bucket.width_ns) {
            flush(sweep, tally);
            tally->bucket = bucket_for_piece(at, end_ns - sweep->now_ns);
        }
        next = earlier(end_ns, tally->bucket.start_ns + tally->bucket.width_ns);
        tally->by_state[state] += (next - at) * weight;
        if (state & STATE_DEVICE) {
            tally->first_ns = tally->busy_ns ? tally->first_ns : at;
            tally->last_ns = next;
            tally->busy_ns += (next - at) * weight;
        }
    }
}

// Stops where all activity does: work may yet be reported for the time after that.
static void run_until(struct sweep *sweep, struct tally *tally, int64_t limit_ns) {
    while (sweep->now_ns < limit_ns) {
        unsigned state = 0;
        int64_t next_ns = limit_ns;
        for (unsigned rest = sweep->maybe_active; rest; rest &= rest - 1) {
            int activity = __builtin_ctz(rest);
            if (sweep->until_ns[activity] > sweep->now_ns) {
                state |= STATE_OF(activity);
                next_ns = earlier(next_ns, sweep->until_ns[activity]);
            }
        }
        sweep->maybe_active = state;
        if (!state)
            return;
        count_state(sweep, tally, state, next_ns);
        sweep->now_ns = next_ns;
    }
}

static void report(struct sweep *sweep, struct gap *gap) {
    int64_t length_ns = gap->end_ns - gap->start_ns;
    int64_t *sum_ns = gap->weight > 1 ? &sweep->estimated_idle_ns : &sweep->firm_ns;
    gap->weight =
        (uint16_t)capped(sweep, gap->weight, sweep->firm_ns + sweep->estimated_idle_ns + sweep->reserve_ns,
                         gap->start_ns, gap->end_ns);
    *sum_ns += length_ns * gap->weight;
    sweep->on_gap(sweep->listener, gap);
}

static void report_plain(struct sweep *sweep, enum gap_kind kind, int64_t start_ns, int64_t end_ns,
                         uint16_t weight) {
    if (start_ns < end_ns)
        report(sweep, &(struct gap){kind, start_ns, end_ns, ROOT_STACK, sweep->labels, ROOT_STACK, NO_ID,
                                    false, weight});
}

// Takes the longest wait that was under way as the gap began, and over before its end.
static bool find_wait(struct sweep *sweep, int64_t start_ns, const struct interval *next) {
    int64_t longest_ns = -1;
    for (struct interval *wait = sweep->waits; wait < sweep->waits + SWEEP_RECENT_WAITS; wait++) {
        if (!wait->drains || wait->call == next->call || wait->end_ns > next->start_ns)
            continue;
        wait->drains = false;
        int64_t waited_ns = later(earlier(wait->end_ns, start_ns) - wait->start_ns, 0);
        if (wait->start_ns <= start_ns + LAUNCH_LATENCY_NS && wait->end_ns >= start_ns - LAUNCH_LATENCY_NS &&
            waited_ns > longest_ns) {
            sweep->blame_left_ns = longest_ns = waited_ns;
            sweep->blamed_wait = wait->stack;
        }
    }
    return longest_ns >= 0;
}

// A copy that blocks its caller is over by the time the call returns, so it counts as queued from the call's
// start. One to the device is not: the call first stages its bytes.
static int64_t queued_at(const struct sweep *sweep, const struct interval *work) {
    for (const struct interval *wait = sweep->waits; wait < sweep->waits + SWEEP_RECENT_WAITS; wait++)
        if (work->call && wait->call == work->call && work->activity != ACTIVITY_HTOD)
            return earlier(wait->start_ns, work->queued_ns);
    return work->queued_ns;
}

static void report_gap(struct sweep *sweep, const struct interval *next) {
    int64_t start_ns = sweep->last.end_ns;
    uint16_t weight = next->sampling.window_weight;
    if (!weight || next->sampling.window != sweep->last.sampling.window) {
        sweep->blame_left_ns = 0;
        return;
    }
    if (start_ns < sweep->opened_ns) {
        report_plain(sweep, GAP_START_UP, sweep->opened_ns, next->start_ns, 1);
        return;
    }
    // The nodes of a graph are launched together.
    bool with_last = next->call == sweep->last.call && next->stack == sweep->last.stack && next->call;
    if (weight > 1)
        start_ns = earlier(start_ns + (with_last ? sweep->gap_costs.node_ns : sweep->gap_costs.launch_ns),
                           next->start_ns);
    if (weight > 1 && next->sampling.window != sweep->reserve_window) {
        sweep->reserve_window = next->sampling.window;
        sweep->reserve_ns = sweep->estimated_busy_ns;
        sweep->estimated_busy_ns = 0;
    }
    int64_t due_ns =
        with_last ? start_ns : earlier(queued_at(sweep, next), next->start_ns) + LAUNCH_LATENCY_NS;
    due_ns = later(start_ns, earlier(due_ns, next->start_ns));
    if (due_ns > start_ns) {
        bool follows_wait = find_wait(sweep, start_ns, next);
        uint32_t wait = follows_wait || sweep->blame_left_ns > 0 ? sweep->blamed_wait : NO_ID;
        sweep->blame_left_ns = later(sweep->blame_left_ns - (due_ns - start_ns), 0);
        report(sweep, &(struct gap){GAP_LATE_LAUNCH, start_ns, due_ns, next->stack, next->labels,
                                    sweep->last.stack, wait, follows_wait, weight});
    }
    report_plain(sweep, GAP_QUEUED, due_ns, next->start_ns, weight);
}

static void extend(struct sweep *sweep, const struct interval *interval) {
    sweep->maybe_active |= STATE_OF(interval->activity);
    if (interval->end_ns > sweep->until_ns[interval->activity]) {
        sweep->until_ns[interval->activity] = interval->end_ns;
        sweep->shares[interval->activity] = interval->sampling;
    }
}

// Work that was still queued as a gap was begun comes after that, and only puts off its start.
static void resume_with(struct sweep *sweep, uint16_t window) {
    if (sweep->has_next_window && window == sweep->next_window)
        sweep->last.sampling.window = window;
    sweep->has_next_window = sweep->has_next_window && (int16_t)(window - sweep->next_window) < 0;
}

static void take_work(struct sweep *sweep, struct tally *tally, struct interval work) {
    int64_t counted_ns = earlier(sweep->last.end_ns, sweep->now_ns);
    if (work.start_ns < counted_ns) {
        (void)profile_add_loss(sweep->profile, LOSS_LATE, 1);
        work.start_ns = counted_ns;
        if (work.end_ns <= counted_ns)
            return;
    }
    run_until(sweep, tally, work.start_ns);
    // If it is late, only calls have been counted since its start. It still counts in full.
    if (work.start_ns < sweep->now_ns)
        sweep->until_ns[ACTIVITY_CALL] = sweep->until_ns[ACTIVITY_WAIT] = 0;
    sweep->now_ns = work.start_ns;
    bool begins_gap = work.start_ns == work.end_ns && !work.sampling.weight;
    if (begins_gap) {
        sweep->next_window = work.sampling.window;
        sweep->has_next_window = true;
    } else {
        resume_with(sweep, work.sampling.window);
    }
    if (work.start_ns > sweep->last.end_ns)
        report_gap(sweep, &work);
    extend(sweep, &work);
    if (work.end_ns >= sweep->last.end_ns)
        sweep->last = work;
    else if (begins_gap) // while known work runs
        sweep->last.sampling.window = work.sampling.window;
}

static void take_call(struct sweep *sweep, struct tally *tally, const struct interval *call) {
    run_until(sweep, tally, call->start_ns);
    sweep->now_ns = later(sweep->now_ns, call->start_ns);
    extend(sweep, call);
    if (call->drains)
        sweep->waits[sweep->wait_count++ % SWEEP_RECENT_WAITS] = *call;
}

static int64_t next_start(const struct interval_queue *queue) {
    return queue->first < queue->end ? queue->all[queue->first].start_ns : INT64_MAX;
}

void sweep_advance(struct sweep *sweep, int64_t watermark_ns) {
    struct tally tally = {0};
    struct interval_queue *work = &sweep->work;
    struct interval_queue *calls = &sweep->calls;
    interval_queue_order(work);
    interval_queue_order(calls);
    while (earlier(next_start(work), next_start(calls)) < watermark_ns) {
        if (next_start(work) < next_start(calls))
            take_work(sweep, &tally, work->all[work->first++]);
        else
            take_call(sweep, &tally, &calls->all[calls->first++]);
    }
    run_until(sweep, &tally, watermark_ns);
    flush(sweep, &tally);
}

void sweep_add(struct sweep *sweep, const struct interval *interval) {
    bool is_work = STATE_OF(interval->activity) & STATE_DEVICE;
    struct interval_queue *queue = is_work ? &sweep->work : &sweep->calls;
    if (interval_queue_add(queue, interval, SWEEP_MAX_PENDING))
        return;
    interval_queue_order(queue);
    if (queue->end)
        sweep_advance(sweep, queue->all[queue->end / 2].start_ns + 1);
    if (!interval_queue_add(queue, interval, SWEEP_MAX_PENDING) && is_work)
        (void)profile_add_loss(sweep->profile, LOSS_LATE, 1);
}

void sweep_begin_gap(struct sweep *sweep, int64_t time_ns, uint16_t window) {
    time_ns = later(time_ns, sweep->now_ns);
    sweep_add(sweep, &(struct interval){time_ns, time_ns, NOT_QUEUED, .activity = ACTIVITY_KERNEL,
                                        .sampling = {0, 0, window}});
}

void sweep_open(struct sweep *sweep, int64_t start_ns, uint16_t window) {
    sweep->opened_ns = start_ns;
    sweep->now_ns = later(sweep->now_ns, start_ns);
    sweep->blame_left_ns = sweep->firm_ns = sweep->estimated_idle_ns = sweep->reserve_ns = 0;
    sweep->calls_ns = -sweep->busy_ns;
    sweep->has_next_window = false;
    sweep->last.sampling.window = window;
}

void sweep_close(struct sweep *sweep, int64_t end_ns, uint16_t window) {
    sweep_advance(sweep, INT64_MAX);
    resume_with(sweep, window);
    if (window == sweep->last.sampling.window && !sample_weight_is_between_windows(sweep->last.sampling))
        report_plain(sweep, GAP_NO_LATER_LAUNCH, later(sweep->last.end_ns, sweep->opened_ns), end_ns, 1);
}

void sweep_free(struct sweep *sweep) {
    interval_queue_free(&sweep->work);
    interval_queue_free(&sweep->calls);
}
