#include "busy.h"

#include <stdlib.h>
#include <string.h>

// An interval is split over at most about this many buckets.
enum { FIRST_CAPACITY = 1024, MAX_PIECES = 256 };

static int by_start(const void *left, const void *right) {
    const struct busy_interval *a = left;
    const struct busy_interval *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void coalesce(struct busy_sweep *sweep) {
    struct busy_interval *pending = sweep->pending;
    size_t sorted = 1;
    while (sorted < sweep->count && pending[sorted - 1].start_ns <= pending[sorted].start_ns)
        sorted++;
    if (sorted < sweep->count)
        qsort(pending, sweep->count, sizeof *pending, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        if (!kept || pending[i].start_ns > pending[kept - 1].end_ns)
            pending[kept++] = pending[i];
        else if (pending[i].end_ns > pending[kept - 1].end_ns)
            pending[kept - 1].end_ns = pending[i].end_ns;
    }
    sweep->count = kept;
}

// Busy time that lies within one bucket.
struct tally {
    int64_t first_ns, last_ns, busy_ns, bucket_end_ns;
    int level;
};

static void flush(struct busy_sweep *sweep, const struct tally *tally) {
    if (!tally->busy_ns)
        return;
    uint32_t bucket = profile_bucket_at(sweep->profile, tally->first_ns, tally->level);
    const int64_t values[SERIES_KINDS] = {[SERIES_BUSY] = tally->busy_ns,
                                          [SERIES_FIRST_START] = tally->first_ns - sweep->origin_ns,
                                          [SERIES_LAST_END] = tally->last_ns - sweep->origin_ns};
    for (enum series_kind series = SERIES_BUSY; series <= SERIES_LAST_END; series++)
        (void)profile_add_point(sweep->profile,
                                (struct point){series, bucket, sweep->labels, values[series]});
    sweep->swept_ns = tally->last_ns;
}

static void count_busy(struct busy_sweep *sweep, struct tally *tally, int64_t start_ns, int64_t end_ns) {
    int level = 0;
    while (end_ns - start_ns > (BUCKET_NS << level) * MAX_PIECES)
        level++;
    for (int64_t at = start_ns; at < end_ns; at = tally->last_ns) {
        if (at >= tally->bucket_end_ns) {
            flush(sweep, tally);
            int64_t width = BUCKET_NS << level;
            *tally = (struct tally){.first_ns = at, .bucket_end_ns = at - at % width + width, .level = level};
        }
        tally->last_ns = end_ns < tally->bucket_end_ns ? end_ns : tally->bucket_end_ns;
        tally->busy_ns += tally->last_ns - at;
    }
}

void busy_sweep_advance(struct busy_sweep *sweep, int64_t watermark_ns) {
    if (!sweep->count)
        return;
    coalesce(sweep);
    struct tally tally = {0};
    size_t done = 0;
    for (; done < sweep->count && sweep->pending[done].start_ns < watermark_ns; done++) {
        struct busy_interval *interval = &sweep->pending[done];
        bool straddles = interval->end_ns > watermark_ns;
        count_busy(sweep, &tally, interval->start_ns, straddles ? watermark_ns : interval->end_ns);
        if (straddles) {
            interval->start_ns = watermark_ns;
            break;
        }
    }
    flush(sweep, &tally);
    sweep->count -= done;
    memmove(sweep->pending, sweep->pending + done, sweep->count * sizeof *sweep->pending);
}

static void make_room(struct busy_sweep *sweep) {
    size_t capacity = sweep->capacity ? sweep->capacity * 2 : FIRST_CAPACITY;
    struct busy_interval *grown =
        capacity <= BUSY_MAX_PENDING ? realloc(sweep->pending, capacity * sizeof *grown) : NULL;
    if (grown) {
        sweep->pending = grown;
        sweep->capacity = capacity;
        return;
    }
    coalesce(sweep);
    if (sweep->count > sweep->capacity / 2)
        busy_sweep_advance(sweep, sweep->pending[sweep->count - sweep->capacity / 2].start_ns);
}

void busy_sweep_add(struct busy_sweep *sweep, int64_t start_ns, int64_t end_ns) {
    if (sweep->count == sweep->capacity)
        make_room(sweep);
    if (start_ns < sweep->swept_ns || sweep->count == sweep->capacity) {
        (void)profile_add_loss(sweep->profile, LOSS_LATE, 1);
        start_ns = sweep->swept_ns;
    }
    if (start_ns < end_ns && sweep->count < sweep->capacity)
        sweep->pending[sweep->count++] = (struct busy_interval){start_ns, end_ns};
}

void busy_sweep_free(struct busy_sweep *sweep) {
    free(sweep->pending);
    sweep->pending = NULL;
    sweep->count = sweep->capacity = 0;
}
