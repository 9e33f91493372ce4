#include "server/storage/fold.h"

#include "server/storage/excerpt.h"
#include "server/storage/inbox.h"

#include <errno.h>

// A batch ends with the delta that takes it past one of the first three.
enum {
    MAX_DELTAS = 4096,
    MAX_INTERVALS = 64,
    MAX_WEIGHT = 400000,
    MAX_DELTA_BUCKETS = 512,
    SLICES_PER_PROCESS = 256,
    SLICES_PER_DELTA = 16384
};

struct interval {
    int64_t start_ns; // the key
    struct profile *profile;
    struct time_span span;
    size_t last_delta; // the latest whose buckets were added, counted from 1
};

struct batch {
    struct table intervals;
    size_t deltas;
    int64_t weight;
};

// The interval that has the time, which is stretched over the span. NULL without memory.
static struct interval *interval_at(struct batch *batch, int64_t time_ns, struct time_span span) {
    int64_t start_ns = time_ns - time_ns % level_interval_ns(FINEST);
    uint32_t id = table_intern(&batch->intervals, &start_ns);
    struct interval *interval = id == NO_ID ? NULL : table_row(&batch->intervals, id);
    if (!interval || !(interval->profile = interval->profile ? interval->profile : profile_new(NULL)))
        return NULL;
    time_span_stretch(&interval->span, span.start_ns, span.end_ns);
    return interval;
}

static enum portion place_in(struct bucket *bucket, const void *interval) {
    int64_t offset_ns = bucket->start_ns - ((const struct interval *)interval)->start_ns;
    return offset_ns >= 0 && offset_ns < level_interval_ns(FINEST) ? PORTION_ALL : PORTION_NONE;
}

static int add_bucket(struct batch *batch, const struct profile *delta, uint32_t id, int64_t timeless_ns) {
    struct bucket bucket = excerpt_bucket(delta, id, timeless_ns);
    struct interval *interval = interval_at(
        batch, bucket.start_ns, (struct time_span){bucket.start_ns, bucket.start_ns + bucket.width_ns});
    if (!interval || interval->last_delta == batch->deltas)
        return interval ? 0 : -ENOMEM;
    interval->last_delta = batch->deltas;
    struct excerpt excerpt = {place_in, interval, timeless_ns, .names_processes = true};
    return excerpt_add(interval->profile, delta, &excerpt);
}

// Each interval gets its share, so that busy time is a share of the right whole in any range.
static int add_recorded_time(struct batch *batch, struct process process, int64_t slices) {
    struct time_span left = inbox_recorded_span(&process);
    int64_t width_ns = level_interval_ns(FINEST);
    while (width_ns < (left.end_ns - left.start_ns) / slices)
        width_ns *= 2;
    int result = 0;
    do {
        int64_t last_ns = left.end_ns - 1;
        int64_t start_ns = last_ns - last_ns % width_ns;
        start_ns = start_ns > left.start_ns ? start_ns : left.start_ns;
        int64_t at_ns = start_ns < last_ns ? start_ns : last_ns;
        struct interval *interval = interval_at(batch, at_ns, (struct time_span){at_ns, left.end_ns});
        process.recorded_ns = left.end_ns - start_ns;
        result = interval ? excerpt_add_process(interval->profile, process) : -ENOMEM;
        left.end_ns = start_ns;
    } while (left.start_ns < left.end_ns && result == 0);
    return result;
}

static bool has_timeless(const struct profile *delta) {
    struct profile_sizes sizes = profile_sizes(delta);
    bool found = false;
    for (uint32_t id = 0; id < sizes.samples; id++)
        found = found || profile_sample(delta, id)->bucket == TIMELESS;
    for (uint32_t id = 0; id < sizes.points; id++)
        found = found || profile_point(delta, id)->bucket == TIMELESS;
    return found;
}

static int add_delta(struct batch *batch, struct profile *delta, const struct segment *segment) {
    batch->deltas++;
    batch->weight += segment->weight;
    int result = profile_sizes(delta).buckets > MAX_DELTA_BUCKETS
                     ? profile_coarsen(delta, MAX_DELTA_BUCKETS, COARSEN_EVENLY)
                     : 0;
    struct profile_sizes sizes = profile_sizes(delta);
    for (uint32_t id = has_timeless(delta) ? TIMELESS : TIMELESS + 1; id < sizes.buckets && result == 0; id++)
        result = add_bucket(batch, delta, id, segment->first_ns);
    int64_t slices = 1 + SLICES_PER_DELTA / (sizes.processes + 1);
    for (uint32_t id = 0; id < sizes.processes && result == 0; id++)
        result = add_recorded_time(batch, *profile_process(delta, id),
                                   slices < SLICES_PER_PROCESS ? slices : SLICES_PER_PROCESS);
    if (result < 0)
        return result;
    // Losses have no time but that of their delta.
    int64_t end_ns = segment->last_ns < LATEST_NS ? segment->last_ns : LATEST_NS;
    struct interval *last = interval_at(batch, end_ns - 1, (struct time_span){end_ns - 1, end_ns});
    return last ? profile_merge_losses(last->profile, delta) : -ENOMEM;
}

static bool can_take(const struct batch *batch, const struct profile *delta) {
    bool fits = true;
    for (uint32_t id = 0; id < batch->intervals.count && fits; id++)
        fits = profile_can_take(((struct interval *)table_row(&batch->intervals, id))->profile, delta);
    return fits;
}

static int fill(struct database *database, struct batch *batch, struct segments *inbox, struct error *error) {
    int64_t max_weight =
        database->storage->segment_samples < MAX_WEIGHT ? database->storage->segment_samples : MAX_WEIGHT;
    int result = 0;
    bool fits = true;
    while (batch->deltas < inbox->count && batch->intervals.count < MAX_INTERVALS &&
           batch->weight < max_weight && fits && result == 0) {
        struct segment *segment = &inbox->all[batch->deltas];
        struct profile *delta;
        result = segment_load(database, segment, &delta, error);
        fits = result == 0 && can_take(batch, delta);
        if (fits)
            result = error_from_code(error, add_delta(batch, delta, segment));
        profile_free(delta);
    }
    return result;
}

// Appends the interval's segment of the first level, and then its child.
static int pack_interval(struct segments *made, const struct interval *interval) {
    struct profile *joined = profile_new(NULL);
    struct bucket bucket = {interval->start_ns, level_interval_ns(1), 1};
    int result = joined ? excerpt_add_widened(joined, interval->profile, bucket) : -ENOMEM;
    for (int level = 1; level >= FINEST && result == 0; level--) {
        struct segment segment = {.level = level,
                                  .start_ns = bucket.start_ns,
                                  .width_ns = bucket.width_ns,
                                  .first_ns = interval->span.start_ns,
                                  .last_ns = interval->span.end_ns};
        result = segment_pack(&segment, level == FINEST ? interval->profile : joined);
        result = result < 0 ? result : segments_append(made, segment);
    }
    profile_free(joined);
    return result;
}

static int replace(struct database *database, const struct segment *deltas, size_t count,
                   struct segments *made, struct error *error) {
    database_begin(database, true);
    for (size_t i = 0; i < made->count; i++) {
        made->all[i].parent = made->all[i].level == FINEST ? made->all[i - 1].id : NO_PARENT;
        segment_insert(database, &made->all[i]);
    }
    for (size_t i = 0; i < count; i++)
        segment_delete(database, deltas[i].id);
    return database_end(database, error);
}

int fold_inbox(struct database *database, struct error *error) {
    struct segments inbox = {0};
    struct segments made = {0};
    struct batch batch = {0};
    table_init(&batch.intervals, sizeof(int64_t), sizeof(struct interval), NO_ID);
    database_begin(database, false);
    segments_list(database, &inbox, SEGMENTS_WHERE "parent = ? AND level = ? ORDER BY id LIMIT ?",
                  NUMBERS(NO_PARENT, INBOX, MAX_DELTAS));
    int result = database_end(database, error);
    if (result == 0)
        result = fill(database, &batch, &inbox, error);
    for (uint32_t id = 0; id < batch.intervals.count; id++) {
        struct interval *interval = table_row(&batch.intervals, id);
        if (result == 0)
            result = error_from_code(error, pack_interval(&made, interval));
        profile_free(interval->profile);
    }
    if (result == 0 && batch.deltas)
        result = replace(database, inbox.all, batch.deltas, &made, error);
    bool left_some = batch.deltas < inbox.count || inbox.count == MAX_DELTAS;
    table_clear(&batch.intervals);
    segments_free(&inbox);
    segments_free(&made);
    return result < 0 ? result : left_some;
}
