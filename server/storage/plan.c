#include "plan.h"

#include "clock.h"

// Finer buckets may add this much to what has to be read anyway. The answer gets some buckets in any case,
// from the roots.
enum { SPARE_WEIGHT = 200000, FEWEST_BUCKETS = 4 };
// Up to this much is read for the stacks and labels that pieces have given up.
enum { DETAIL_WEIGHT = 8000000 };

static bool holds(int64_t start_ns, int64_t end_ns, int64_t time_ns) {
    return start_ns < time_ns && time_ns < end_ns;
}

static bool lies_across(const struct piece *piece, int64_t time_ns) {
    return holds(piece->first_ns, piece->last_ns, time_ns);
}

static bool is_earlier(const struct piece *piece, struct time_span range) {
    return piece->last_ns <= range.start_ns;
}

// What a piece must not be, beyond lying across an end of the range.
struct demand {
    const struct grain *grain; // NULL if any bucket will do
    bool is_unpruned;
};

static bool is_too_coarse(const struct piece *piece, struct time_span range, struct demand demand) {
    if (lies_across(piece, range.start_ns) || lies_across(piece, range.end_ns))
        return true;
    struct bucket bucket = {piece->start_ns, piece->width_ns, 1};
    return !is_earlier(piece, range) && ((demand.is_unpruned && piece->is_pruned) ||
                                         (demand.grain && !grain_allows(demand.grain, bucket)));
}

// Puts children in the place of each piece that is too coarse, and leaves out what follows the range.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static void open_up(struct database *database, struct pieces *into, const struct pieces *pieces,
                    struct time_span range, struct demand demand) {
    for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++) {
        if (piece->first_ns >= range.end_ns)
            continue;
        if (!piece->has_children || !is_too_coarse(piece, range, demand)) {
            database_check(database, pieces_append(into, *piece));
            continue;
        }
        struct pieces children = {0};
        pieces_list(database, &children, PIECES_WHERE "parent = ?", &piece->id);
        open_up(database, into, &children, range, demand);
        pieces_free(&children);
    }
}

// Moves the ends out of the buckets of pieces that cannot be cut. Returns whether it moved one.
static bool widen(struct time_span *range, const struct pieces *pieces) {
    struct time_span asked = *range;
    for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++) {
        int64_t end_ns = piece->start_ns + piece->width_ns;
        if (piece->level > FINEST && lies_across(piece, range->start_ns) &&
            holds(piece->start_ns, end_ns, range->start_ns))
            range->start_ns = piece->start_ns;
        if (piece->level > FINEST && lies_across(piece, range->end_ns) &&
            holds(piece->start_ns, end_ns, range->end_ns))
            range->end_ns = end_ns;
    }
    return range->start_ns != asked.start_ns || range->end_ns != asked.end_ns;
}

static struct time_span span_within(const struct pieces *pieces, struct time_span range) {
    struct time_span span = {0};
    for (const struct piece *piece = pieces->all; piece < pieces->all + pieces->count; piece++)
        if (!is_earlier(piece, range))
            time_span_stretch(&span, piece->first_ns > range.start_ns ? piece->first_ns : range.start_ns,
                              piece->last_ns < range.end_ns ? piece->last_ns : range.end_ns);
    return span;
}

static int64_t weight_of(const struct pieces *pieces) {
    int64_t weight = 0;
    for (size_t i = 0; i < pieces->count; i++)
        weight += pieces->all[i].weight;
    return weight;
}

// Changes nothing if the pieces would then weigh more than `max_weight`. Returns whether they do not.
static bool try_demand(struct database *database, struct plan *plan, struct demand demand,
                       int64_t max_weight) {
    struct pieces finer = {0};
    open_up(database, &finer, &plan->pieces, plan->range, demand);
    bool fits = weight_of(&finer) <= max_weight;
    pieces_free(fits ? &plan->pieces : &finer);
    plan->pieces = fits ? finer : plan->pieces;
    return fits;
}

static void refine(struct database *database, struct plan *plan, const struct wish *wish) {
    struct grain cuts = {wish->focus.start_ns, wish->focus.end_ns, LATEST_NS, LATEST_NS};
    try_demand(database, plan, (struct demand){.grain = &cuts}, INT64_MAX);
    if (wish->needs_detail)
        try_demand(database, plan, (struct demand){.is_unpruned = true}, DETAIL_WEIGHT);
    struct time_span span = span_within(&plan->pieces, plan->range);
    int64_t max_weight = weight_of(&plan->pieces) + SPARE_WEIGHT;
    for (uint32_t buckets = 1; buckets <= wish->buckets; buckets *= 2) {
        struct grain grain = grain_of(cuts.from_ns, cuts.to_ns, span, buckets);
        if (buckets > 1 && !try_demand(database, plan, (struct demand){.grain = &grain}, max_weight) &&
            buckets > FEWEST_BUCKETS)
            break;
        plan->grain = grain;
    }
}

// Of what is earlier, only the memory that the range's processes still hold matters.
static void fetch(struct database *database, struct plan *plan, bool needs_held) {
    struct pieces wanted = {0};
    int64_t origin_ns = INT64_MAX;
    for (int earlier = false; earlier <= needs_held; earlier++) {
        for (size_t i = 0; i < plan->pieces.count; i++) {
            struct piece piece = plan->pieces.all[i];
            if (is_earlier(&piece, plan->range) != earlier ||
                (earlier && (!piece.holds || piece.last_ns <= origin_ns)))
                continue;
            origin_ns = !earlier && piece.origin_ns < origin_ns ? piece.origin_ns : origin_ns;
            piece_fetch(database, &piece);
            database_check(database, pieces_append(&wanted, piece));
        }
    }
    pieces_free(&plan->pieces);
    plan->pieces = wanted;
}

// A sender whose clock is ahead must not push the present out of the range.
static void keep_recent(struct plan *plan, const struct pieces *roots, int64_t recent_ns) {
    struct time_span span = span_within(roots, ALL_TIME);
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    int64_t start_ns = (span.end_ns < now_ns ? span.end_ns : now_ns) - recent_ns;
    plan->leaves_out_older = start_ns > span.start_ns;
    if (plan->leaves_out_older) // at the end of a wide window, so that few pieces have to be cut
        plan->range.start_ns =
            start_ns - start_ns % grain_of(0, 0, (struct time_span){0, recent_ns}, 128).around_ns;
}

int plan_make(struct plan *plan, struct database *database, const struct wish *wish, struct error *error) {
    *plan = (struct plan){.range = wish->range};
    plan->range.start_ns -= plan->range.start_ns % BUCKET_NS;
    if (plan->range.end_ns != INT64_MAX)
        plan->range.end_ns += (BUCKET_NS - plan->range.end_ns % BUCKET_NS) % BUCKET_NS;
    struct pieces roots = {0};
    database_begin(database, false);
    pieces_list(database, &roots, PIECES_WHERE "parent = ? AND level != ?", NUMBERS(NO_PARENT, DAMAGED));
    if (wish->recent_ns)
        keep_recent(plan, &roots, wish->recent_ns);
    open_up(database, &plan->pieces, &roots, plan->range, (struct demand){0});
    while (widen(&plan->range, &plan->pieces)) {
        plan->is_widened = true;
        pieces_free(&plan->pieces);
        open_up(database, &plan->pieces, &roots, plan->range, (struct demand){0});
    }
    pieces_free(&roots);
    refine(database, plan, wish);
    fetch(database, plan, wish->needs_held);
    return database_end(database, error);
}
