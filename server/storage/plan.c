#include "server/storage/plan.h"

#include "base/clock.h"

// Finer buckets may add this much to what has to be read anyway. The answer gets some buckets in any case,
// from the roots.
enum { SPARE_WEIGHT = 200000, FEWEST_BUCKETS = 4 };
// Up to this much is read for the stacks and labels that segments have given up.
enum { DETAIL_WEIGHT = 8000000 };

static bool holds(int64_t start_ns, int64_t end_ns, int64_t time_ns) {
    return start_ns < time_ns && time_ns < end_ns;
}

static bool lies_across(const struct segment *segment, int64_t time_ns) {
    return holds(segment->first_ns, segment->last_ns, time_ns);
}

static bool is_earlier(const struct segment *segment, struct time_span range) {
    return segment->last_ns <= range.start_ns;
}

// What makes a segment too coarse, besides lying across an end of the range.
struct demand {
    const struct resolution *resolution; // NULL if any bucket will do
    bool is_unpruned;
};

static bool is_too_coarse(const struct segment *segment, struct time_span range, struct demand demand) {
    if (lies_across(segment, range.start_ns) || lies_across(segment, range.end_ns))
        return true;
    struct bucket bucket = {segment->start_ns, segment->width_ns, 1};
    return !is_earlier(segment, range) &&
           ((demand.is_unpruned && segment->is_pruned) ||
            (demand.resolution && !resolution_allows(demand.resolution, bucket)));
}

// Puts children in the place of each segment that is too coarse, and leaves out what follows the range.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static void open_up(struct database *database, struct segments *into, const struct segments *segments,
                    struct time_span range, struct demand demand) {
    for (const struct segment *segment = segments->all; segment < segments->all + segments->count;
         segment++) {
        if (segment->first_ns >= range.end_ns)
            continue;
        if (!segment->has_children || !is_too_coarse(segment, range, demand)) {
            database_check(database, segments_append(into, *segment));
            continue;
        }
        struct segments children = {0};
        segments_list(database, &children, SEGMENTS_WHERE "parent = ?", &segment->id);
        open_up(database, into, &children, range, demand);
        segments_free(&children);
    }
}

// Moves the ends out of the buckets of segments that cannot be cut. Returns whether it moved one.
static bool widen(struct time_span *range, const struct segments *segments) {
    struct time_span asked = *range;
    for (const struct segment *segment = segments->all; segment < segments->all + segments->count;
         segment++) {
        int64_t end_ns = segment->start_ns + segment->width_ns;
        if (segment->level > FINEST && lies_across(segment, range->start_ns) &&
            holds(segment->start_ns, end_ns, range->start_ns))
            range->start_ns = segment->start_ns;
        if (segment->level > FINEST && lies_across(segment, range->end_ns) &&
            holds(segment->start_ns, end_ns, range->end_ns))
            range->end_ns = end_ns;
    }
    return range->start_ns != asked.start_ns || range->end_ns != asked.end_ns;
}

static struct time_span span_within(const struct segments *segments, struct time_span range) {
    struct time_span span = {0};
    for (const struct segment *segment = segments->all; segment < segments->all + segments->count; segment++)
        if (!is_earlier(segment, range))
            time_span_stretch(&span, segment->first_ns > range.start_ns ? segment->first_ns : range.start_ns,
                              segment->last_ns < range.end_ns ? segment->last_ns : range.end_ns);
    return span;
}

static int64_t weight_of(const struct segments *segments) {
    int64_t weight = 0;
    for (size_t i = 0; i < segments->count; i++)
        weight += segments->all[i].weight;
    return weight;
}

// Changes nothing if the segments would then weigh more than `max_weight`. Returns whether they do not.
static bool try_demand(struct database *database, struct plan *plan, struct demand demand,
                       int64_t max_weight) {
    struct segments finer = {0};
    open_up(database, &finer, &plan->segments, plan->range, demand);
    bool fits = weight_of(&finer) <= max_weight;
    segments_free(fits ? &plan->segments : &finer);
    plan->segments = fits ? finer : plan->segments;
    return fits;
}

static void refine(struct database *database, struct plan *plan, const struct plan_request *wanted) {
    struct resolution cuts = {wanted->focus.start_ns, wanted->focus.end_ns, LATEST_NS, LATEST_NS};
    try_demand(database, plan, (struct demand){.resolution = &cuts}, INT64_MAX);
    if (wanted->needs_detail)
        try_demand(database, plan, (struct demand){.is_unpruned = true}, DETAIL_WEIGHT);
    struct time_span span = span_within(&plan->segments, plan->range);
    int64_t max_weight = weight_of(&plan->segments) + SPARE_WEIGHT;
    for (uint32_t buckets = 1; buckets <= wanted->buckets; buckets *= 2) {
        struct resolution resolution = resolution_of(cuts.from_ns, cuts.to_ns, span, buckets);
        if (buckets > 1 &&
            !try_demand(database, plan, (struct demand){.resolution = &resolution}, max_weight) &&
            buckets > FEWEST_BUCKETS)
            break;
        plan->resolution = resolution;
    }
}

// Of what is earlier, only the memory that the range's processes still hold matters.
static void fetch(struct database *database, struct plan *plan, bool needs_held) {
    struct segments wanted = {0};
    int64_t origin_ns = INT64_MAX;
    for (int earlier = false; earlier <= needs_held; earlier++) {
        for (size_t i = 0; i < plan->segments.count; i++) {
            struct segment segment = plan->segments.all[i];
            if (is_earlier(&segment, plan->range) != earlier ||
                (earlier && (!segment.holds || segment.last_ns <= origin_ns)))
                continue;
            origin_ns = !earlier && segment.origin_ns < origin_ns ? segment.origin_ns : origin_ns;
            segment_fetch(database, &segment);
            database_check(database, segments_append(&wanted, segment));
        }
    }
    segments_free(&plan->segments);
    plan->segments = wanted;
}

// A sender whose clock is ahead must not push the present out of the range.
static void keep_recent(struct plan *plan, const struct segments *roots, int64_t recent_ns) {
    struct time_span span = span_within(roots, ALL_TIME);
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    int64_t start_ns = (span.end_ns < now_ns ? span.end_ns : now_ns) - recent_ns;
    plan->leaves_out_older = start_ns > span.start_ns;
    if (plan->leaves_out_older) // at the end of a wide interval, so that few segments have to be cut
        plan->range.start_ns =
            start_ns - start_ns % resolution_of(0, 0, (struct time_span){0, recent_ns}, 128).around_ns;
}

int plan_make(struct plan *plan, struct database *database, const struct plan_request *wanted,
              struct error *error) {
    *plan = (struct plan){.range = wanted->range};
    plan->range.start_ns -= plan->range.start_ns % BUCKET_NS;
    if (plan->range.end_ns != INT64_MAX)
        plan->range.end_ns += (BUCKET_NS - plan->range.end_ns % BUCKET_NS) % BUCKET_NS;
    struct segments roots = {0};
    database_begin(database, false);
    segments_list(database, &roots, SEGMENTS_WHERE "parent = ? AND level != ?", NUMBERS(NO_PARENT, DAMAGED));
    if (wanted->recent_ns)
        keep_recent(plan, &roots, wanted->recent_ns);
    open_up(database, &plan->segments, &roots, plan->range, (struct demand){0});
    while (widen(&plan->range, &plan->segments)) {
        plan->is_widened = true;
        segments_free(&plan->segments);
        open_up(database, &plan->segments, &roots, plan->range, (struct demand){0});
    }
    segments_free(&roots);
    refine(database, plan, wanted);
    fetch(database, plan, wanted->needs_held);
    return database_end(database, error);
}
