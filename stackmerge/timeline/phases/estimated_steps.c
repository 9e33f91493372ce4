#include "stackmerge/timeline/phases/estimated_steps.h"

#include "base/rounding.h"

#include <stdlib.h>
#include <sys/param.h>

#define MIN_DRAWS 8.0 // of a site that runs once a step. With fewer it looks like one that runs twice
#define DEVIATIONS 2.5
#define MAX_MARGIN 0.3 // an exact count within that is no multiple of the right one
#define CLOSE_MARGIN 0.1

enum { FEW_SITES = 10, MANY_SITES = 3, MAX_SHIFTS = 16 }; // the first two: one in so many

struct pool {
    size_t sites;
    double count, draws; // the means
};

static bool is_of(const struct tally *site, uint32_t unit) {
    return site->unit == unit && site->kind == FRAME_KERNEL && site->count;
}

// Of the unit's sites that may have that count.
static struct pool pool_around(const struct tally *sites, const struct tally *end, uint32_t unit,
                               double count) {
    struct pool pool = {0};
    for (const struct tally *site = sites; site < end; site++) {
        double weight = is_of(site, unit) ? site->variance / (double)site->count + 1 : 0;
        double error = (double)site->count - count;
        if (weight > 0 && error * error <= DEVIATIONS * DEVIATIONS * count * weight) {
            pool.sites++;
            pool.count += ((double)site->count - pool.count) / (double)pool.sites;
            pool.draws += ((double)site->count / weight - pool.draws) / (double)pool.sites;
        }
    }
    return pool;
}

// By mean shift, from the lowest count up.
struct estimated_count estimated_runs(const struct tally *sites, size_t count, uint32_t unit) {
    const struct tally *end = sites + count;
    size_t all = 0;
    for (const struct tally *site = sites; site < end; site++)
        all += is_of(site, unit);
    size_t passed = 0;
    for (const struct tally *site = sites; site < end; site++) {
        if (!is_of(site, unit) || passed++ % (all / FEW_SITES / 2 + 1))
            continue;
        struct pool pool = {.count = (double)site->count};
        for (int shift = 0; shift < MAX_SHIFTS; shift++)
            pool = pool_around(sites, end, unit, pool.count);
        if (pool.draws < MIN_DRAWS && pool.sites * MANY_SITES > all)
            break;
        if (pool.draws >= MIN_DRAWS && pool.sites * FEW_SITES >= all)
            return (struct estimated_count){
                rounded(pool.count), DEVIATIONS / (double)square_root(pool.draws * (double)pool.sites)};
    }
    return (struct estimated_count){0};
}

static bool lasts_as_long(const struct tally *tally, const struct tally *unit) {
    int64_t shared_ns = MIN(tally->last_ns, unit->last_ns) - MAX(tally->first_ns, unit->first_ns);
    return site_recurs(tally) && shared_ns >= (unit->last_ns - unit->first_ns) / 2;
}

int64_t estimated_updates(const struct lane *lane, const struct tally *unit) {
    int64_t fewest = 0;
    for (uint32_t id = 0; id < lane->ranges.count; id++) {
        const struct tally *range = table_row(&lane->ranges, id);
        if (range->is_update && lasts_as_long(range, unit) && (!fewest || range->count < fewest))
            fewest = range->count;
    }
    return fewest;
}

struct estimated_count estimated_to_exact(const struct lane *lane, const struct tally *unit,
                                          struct estimated_count estimate) {
    if (estimate.margin > MAX_MARGIN)
        return (struct estimated_count){0};
    struct estimated_count nearest = {estimate.margin <= CLOSE_MARGIN ? estimate.count : 0, estimate.margin};
    int64_t least = part_of(estimate.count, MAX(estimate.margin, CLOSE_MARGIN));
    for (uint32_t id = 0; id < lane->sites.count + lane->ranges.count; id++) {
        bool is_range = id >= lane->sites.count;
        const struct tally *tally =
            is_range ? table_row(&lane->ranges, id - lane->sites.count) : table_row(&lane->sites, id);
        if ((is_range || tally->is_wait) && lasts_as_long(tally, unit) &&
            llabs(tally->count - estimate.count) <= least) {
            least = llabs(tally->count - estimate.count);
            nearest = (struct estimated_count){tally->count, 0};
        }
    }
    return nearest;
}
