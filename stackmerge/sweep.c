#include "sweep.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1024 };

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
    point.series = SERIES_STATES;
    for (point.state = 1; point.state < STATES; point.state++) {
        point.value = tally->by_state[point.state];
        sweep->counted_ns += point.value;
        if (point.value)
            (void)profile_add_point(sweep->profile, point);
    }
    memset(tally, 0, sizeof *tally);
}

static void count_state(struct sweep *sweep, struct tally *tally, unsigned state, int64_t end_ns) {
    for (int64_t at = sweep->now_ns, next; at < end_ns; at = next) {
        if (at < tally->bucket.start_ns || at >= tally->bucket.start_ns + tally->bucket.width_ns) {
            flush(sweep, tally);
            tally->bucket = bucket_for_piece(at, end_ns - sweep->now_ns);
        }
        next = earlier(end_ns, tally->bucket.start_ns + tally->bucket.width_ns);
        tally->by_state[state] += next - at;
        if (state & STATE_DEVICE) {
            tally->first_ns = tally->busy_ns ? tally->first_ns : at;
            tally->last_ns = next;
            tally->busy_ns += next - at;
        }
    }
}

// Stops where all activity does: work may yet be reported for the time after that.
static void run_until(struct sweep *sweep, struct tally *tally, int64_t limit_ns) {
    while (sweep->now_ns < limit_ns) {
        unsigned state = 0;
        int64_t next_ns = limit_ns;
        for (unsigned activity = 0; activity < ACTIVITIES; activity++) {
            if (sweep->until_ns[activity] > sweep->now_ns) {
                state |= STATE_OF(activity);
                next_ns = earlier(next_ns, sweep->until_ns[activity]);
            }
        }
        if (!state)
            return;
        count_state(sweep, tally, state, next_ns);
        sweep->now_ns = next_ns;
    }
}

static void report_plain(const struct sweep *sweep, enum gap_kind kind, int64_t start_ns, int64_t end_ns) {
    if (start_ns < end_ns)
        sweep->on_gap(sweep->listener, &(struct gap){kind, start_ns, end_ns, ROOT_STACK, sweep->labels,
                                                     ROOT_STACK, NO_ID, false});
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

// A copy that holds its caller is over by the time the call returns, so it counts as queued from the call's
// start. One to the device is not: the call first stages its bytes.
static int64_t queued_at(const struct sweep *sweep, const struct interval *work) {
    for (const struct interval *wait = sweep->waits; wait < sweep->waits + SWEEP_RECENT_WAITS; wait++)
        if (work->call && wait->call == work->call && work->activity != ACTIVITY_HTOD)
            return earlier(wait->start_ns, work->queued_ns);
    return work->queued_ns;
}

static void report_gap(struct sweep *sweep, const struct interval *next) {
    int64_t start_ns = sweep->last.end_ns;
    if (start_ns < sweep->opened_ns) {
        report_plain(sweep, GAP_START_UP, sweep->opened_ns, next->start_ns);
        return;
    }
    // The nodes of a graph are launched together.
    bool with_last = next->call == sweep->last.call && next->stack == sweep->last.stack && next->call;
    int64_t due_ns =
        with_last ? start_ns : earlier(queued_at(sweep, next), next->start_ns) + LAUNCH_LATENCY_NS;
    due_ns = later(start_ns, earlier(due_ns, next->start_ns));
    if (due_ns > start_ns) {
        bool follows_wait = find_wait(sweep, start_ns, next);
        uint32_t wait = follows_wait || sweep->blame_left_ns > 0 ? sweep->blamed_wait : NO_ID;
        sweep->blame_left_ns = later(sweep->blame_left_ns - (due_ns - start_ns), 0);
        sweep->on_gap(sweep->listener, &(struct gap){GAP_LATE_LAUNCH, start_ns, due_ns, next->stack,
                                                     next->labels, sweep->last.stack, wait, follows_wait});
    }
    report_plain(sweep, GAP_QUEUED, due_ns, next->start_ns);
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
    if (work.start_ns > sweep->last.end_ns)
        report_gap(sweep, &work);
    sweep->until_ns[work.activity] = later(sweep->until_ns[work.activity], work.end_ns);
    if (work.end_ns >= sweep->last.end_ns)
        sweep->last = work;
}

static void take_call(struct sweep *sweep, struct tally *tally, const struct interval *call) {
    run_until(sweep, tally, call->start_ns);
    sweep->now_ns = later(sweep->now_ns, call->start_ns);
    sweep->until_ns[call->activity] = later(sweep->until_ns[call->activity], call->end_ns);
    if (call->drains)
        sweep->waits[sweep->wait_count++ % SWEEP_RECENT_WAITS] = *call;
}

static int by_start(const void *left, const void *right) {
    const struct interval *a = left;
    const struct interval *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

// Brings those that start before the watermark to the front, in order, and returns how many they are.
static size_t bring_forward(struct interval_queue *queue, int64_t watermark_ns) {
    struct interval *all = queue->all;
    size_t due = 0;
    bool sorted = true;
    for (size_t i = 0; i < queue->count; i++) {
        struct interval interval = all[i];
        if (interval.start_ns >= watermark_ns)
            continue;
        sorted = sorted && (!due || all[due - 1].start_ns <= interval.start_ns);
        all[i] = all[due];
        all[due++] = interval;
    }
    if (!sorted)
        qsort(all, due, sizeof *all, by_start);
    return due;
}

static void drop_front(struct interval_queue *queue, size_t count) {
    queue->count -= count;
    if (count)
        memmove(queue->all, queue->all + count, queue->count * sizeof *queue->all);
}

void sweep_advance(struct sweep *sweep, int64_t watermark_ns) {
    struct tally tally = {0};
    size_t works = bring_forward(&sweep->work, watermark_ns);
    size_t calls = bring_forward(&sweep->calls, watermark_ns);
    for (size_t work = 0, call = 0; work < works || call < calls;) {
        if (call == calls || (work < works && by_start(&sweep->work.all[work], &sweep->calls.all[call]) < 0))
            take_work(sweep, &tally, sweep->work.all[work++]);
        else
            take_call(sweep, &tally, &sweep->calls.all[call++]);
    }
    run_until(sweep, &tally, watermark_ns);
    flush(sweep, &tally);
    drop_front(&sweep->work, works);
    drop_front(&sweep->calls, calls);
}

static void make_room(struct sweep *sweep, struct interval_queue *queue) {
    size_t capacity = queue->capacity ? queue->capacity * 2 : FIRST_CAPACITY;
    struct interval *grown =
        capacity <= SWEEP_MAX_PENDING ? realloc(queue->all, capacity * sizeof *grown) : NULL;
    if (grown) {
        queue->all = grown;
        queue->capacity = capacity;
    } else if (queue->count) {
        bring_forward(queue, INT64_MAX);
        sweep_advance(sweep, queue->all[queue->count / 2].start_ns + 1);
    }
}

void sweep_add(struct sweep *sweep, const struct interval *interval) {
    bool is_work = STATE_OF(interval->activity) & STATE_DEVICE;
    struct interval_queue *queue = is_work ? &sweep->work : &sweep->calls;
    if (queue->count == queue->capacity)
        make_room(sweep, queue);
    if (queue->count < queue->capacity)
        queue->all[queue->count++] = *interval;
    else if (is_work)
        (void)profile_add_loss(sweep->profile, LOSS_LATE, 1);
}

void sweep_open(struct sweep *sweep, int64_t start_ns) {
    sweep->opened_ns = start_ns;
    sweep->now_ns = later(sweep->now_ns, start_ns);
    sweep->blame_left_ns = 0;
}

void sweep_close(struct sweep *sweep, int64_t end_ns) {
    sweep_advance(sweep, INT64_MAX);
    report_plain(sweep, GAP_NO_LATER_LAUNCH, later(sweep->last.end_ns, sweep->opened_ns), end_ns);
}

void sweep_free(struct sweep *sweep) {
    free(sweep->work.all);
    free(sweep->calls.all);
    sweep->work = sweep->calls = (struct interval_queue){0};
}
