// The summary finds steps in a whole profile, which is too much work for each second in the job. Here the
// step is the time after which a good part of the stacks launch again.
#include "collector/heartbeat/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

// Setting a model up repeats itself too, but not for so long.
#define SHORTEST_LOOP_NS SECOND
#define FORGOTTEN_AFTER_NS (30 * SECOND)

enum { MAX_SITES = 2048, MIN_REPEATS = 10, INTERVALS = 3 };

struct site_pace {
    uint32_t stack; // the key
    uint32_t count;
    int64_t first_ns, last_ns;
    int64_t intervals[INTERVALS]; // the latest
};

void progress_init(struct progress *progress, int64_t start_ns) {
    progress->seen.time_ns = progress->seen.last_ns = progress->seen.busy_until_ns = start_ns;
    table_init(&progress->sites, sizeof(uint32_t), sizeof(struct site_pace), MAX_SITES);
}

void progress_free(struct progress *progress) {
    table_clear(&progress->sites);
}

void progress_note(struct progress *progress, int64_t end_ns, uint32_t stack, uint32_t correlation_id) {
    struct progress_seen *seen = &progress->seen;
    int64_t pause_ns = end_ns - seen->last_ns;
    if (pause_ns > seen->usual_pause_ns && seen->step_ns) {
        seen->usual_pause_ns = MIN(pause_ns, progress->longest_pause_ns);
        progress->longest_pause_ns = MAX(pause_ns, progress->longest_pause_ns);
    }
    seen->last_ns = MAX(seen->last_ns, end_ns);
    bool is_same_launch = correlation_id && correlation_id == progress->last_id; // as a graph's nodes are
    uint32_t row = stack && !is_same_launch ? table_intern(&progress->sites, &stack) : NO_ID;
    if (row == NO_ID)
        return;
    progress->last_id = correlation_id;
    struct site_pace *site = table_row(&progress->sites, row);
    if (end_ns <= site->last_ns)
        return;
    site->first_ns = site->count ? site->first_ns : end_ns;
    site->intervals[site->count++ % INTERVALS] = end_ns - site->last_ns;
    site->last_ns = end_ns;
}

void progress_begin_round(struct progress *progress) {
    progress->seen.unfinished_count = 0;
}

void progress_note_unfinished(struct progress *progress, const struct operation *operation,
                              const struct launch *launch, const char *gpu, int64_t free_ns) {
    struct progress_seen *seen = &progress->seen;
    struct unfinished *first = seen->unfinished;
    struct unfinished *end = first + seen->unfinished_count;
    while (first < end && (first->context != operation->context || first->stream != operation->stream))
        first++;
    int64_t behind = first < end ? ++first->behind : 0;
    if (first == end && seen->unfinished_count == MAX_HEARTBEAT_LAUNCHES) {
        first = seen->unfinished;
        for (struct unfinished *each = first; each < end; each++)
            first = each->queued_ns > first->queued_ns ? each : first;
    }
    // A call that has not returned shows as its thread's.
    if (!launch->queued_ns || (first < end && first->queued_ns <= launch->queued_ns))
        return;
    bool follows_steps = seen->step_ns && seen->last_ns - free_ns <= 2 * seen->step_ns + SECOND;
    seen->unfinished_count += first == end;
    *first = (struct unfinished){operation->context,
                                 operation->stream,
                                 launch->site.stack,
                                 operation->kind,
                                 launch->queued_ns,
                                 MAX(launch->queued_ns, free_ns),
                                 behind,
                                 follows_steps,
                                 gpu ? gpu : "",
                                 ""};
    (void)snprintf(first->name, sizeof first->name, "%s", operation->name);
}

static int longest_first(const void *left, const void *right) {
    return (*(const int64_t *)left < *(const int64_t *)right) -
           (*(const int64_t *)left > *(const int64_t *)right);
}

static int64_t usual_interval(const struct site_pace *site) {
    const int64_t *ns = site->intervals;
    return MAX(MIN(ns[0], ns[1]), MIN(MAX(ns[0], ns[1]), ns[2]));
}

// It stays as it was when the loop ends.
static void find_step(struct progress *progress) {
    int64_t intervals[MAX_SITES];
    size_t count = 0;
    for (uint32_t id = 0; id < progress->sites.count; id++) {
        const struct site_pace *site = table_row(&progress->sites, id);
        if (site->count >= MIN_REPEATS && site->last_ns - site->first_ns >= SHORTEST_LOOP_NS &&
            progress->seen.last_ns - site->last_ns <= 2 * usual_interval(site) + SECOND)
            intervals[count++] = usual_interval(site);
    }
    qsort(intervals, count, sizeof *intervals, longest_first);
    if (count)
        progress->seen.step_ns = intervals[count / 4];
}

// A full table whose sites have mostly stopped is of start-up, or of an earlier loop.
static void make_room(struct progress *progress) {
    uint32_t stopped = 0;
    for (uint32_t id = 0; id < progress->sites.count; id++)
        stopped += progress->seen.last_ns - ((struct site_pace *)table_row(&progress->sites, id))->last_ns >
                   MAX(FORGOTTEN_AFTER_NS, 4 * progress->seen.step_ns);
    if (progress->sites.count == MAX_SITES && stopped > MAX_SITES / 10 * 9)
        table_truncate(&progress->sites, 0);
}

void progress_end_round(struct progress *progress, int64_t now_ns) {
    progress->seen.time_ns = now_ns;
    if (now_ns < progress->next_pace_ns)
        return;
    progress->next_pace_ns = now_ns + SECOND / 2;
    find_step(progress);
    make_room(progress);
}
