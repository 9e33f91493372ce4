#include "server/storage/roll.h"

#include "server/storage/excerpt.h"
#include "server/storage/segments.h"
#include "stackmerge/history/history.h"

#include <errno.h>
#include <stdlib.h>

// An interval of the first level gets a segment from each of two or three folds. The others get four
// children, and are seen to be whole when the next interval has its first.
enum { FIRST_LEVEL_ROOTS = 12, ROOTS = 5, MAX_BUCKETS = 1024, SAMPLES_PER_PROCESS = 16 };

static int64_t next_level(int64_t level) {
    return level < TOP_LEVEL ? level + 1 : level;
}

// With the narrowest bucket that holds all of theirs.
static struct segment parent_of(const struct segment *children, size_t count) {
    struct segment parent = {
        .level = next_level(children->level), .start_ns = children->start_ns, .width_ns = children->width_ns};
    for (const struct segment *child = children; child < children + count; child++) {
        while (child->start_ns < parent.start_ns ||
               child->start_ns + child->width_ns > parent.start_ns + parent.width_ns) {
            parent.width_ns *= 2;
            parent.start_ns -= parent.start_ns % parent.width_ns;
        }
    }
    return parent;
}

// A history can give up stacks, but never a process.
static bool can_take(const struct history *sum, const struct profile *child) {
    return profile_can_take(sum->profile, child) &&
           profile_sizes(sum->profile).processes + profile_sizes(child).processes <=
               sum->size / SAMPLES_PER_PROCESS;
}

// Adds up as many of the children as fit in one, and notes that in `parent`. Returns how many, or a negative
// errno.
static int add_up(struct database *database, struct history *sum, struct segment *parent,
                  struct segment *children, size_t count, struct error *error) {
    struct bucket bucket = {parent->start_ns, parent->width_ns, 1};
    parent->first_ns = INT64_MAX;
    int taken = 0;
    for (struct segment *child = children; child < children + count; child++, taken++) {
        struct profile *profile;
        int result = segment_load(database, child, &profile, error);
        bool fits = result == 0 && (!taken || can_take(sum, profile));
        if (fits)
            result = error_from_code(error, excerpt_add_widened(sum->profile, profile, bucket));
        profile_free(profile);
        if (result < 0 || !fits)
            return result < 0 ? result : taken;
        const struct profile *whole = sum->profile;
        history_bound(sum);
        parent->is_pruned = parent->is_pruned || child->is_pruned || sum->profile != whole;
        parent->first_ns = child->first_ns < parent->first_ns ? child->first_ns : parent->first_ns;
        parent->last_ns = child->last_ns > parent->last_ns ? child->last_ns : parent->last_ns;
    }
    return taken;
}

// Merges some of the segments under a new parent, or moves the first up if it would be the only one. Returns
// how many, or a negative errno.
static int adopt(struct database *database, struct segment *children, size_t count, struct error *error) {
    struct segment parent = parent_of(children, count);
    bool can_move = children->level > FINEST;
    struct history sum;
    int taken = error_from_code(error, history_init(&sum, database->storage->segment_samples, MAX_BUCKETS));
    if (taken == 0)
        taken = count == 1 && can_move ? 1 : add_up(database, &sum, &parent, children, count, error);
    bool moves = taken == 1 && can_move;
    if (taken > 0 && !moves && segment_pack(&parent, sum.profile) < 0)
        taken = error_from_code(error, -ENOMEM);
    history_free(&sum);
    if (taken < 0)
        return taken;
    database_begin(database, true);
    if (moves)
        database_run(database, "UPDATE pieces SET level = ? WHERE id = ?",
                     NUMBERS(parent.level, children->id));
    else
        segment_insert(database, &parent);
    for (int i = 0; i < taken && !moves; i++)
        database_run(database, "UPDATE pieces SET parent = ? WHERE id = ?",
                     NUMBERS(parent.id, children[i].id));
    free(parent.body.data);
    int result = database_end(database, error);
    return result < 0 ? result : taken;
}

int roll_interval(struct database *database, int64_t level, int64_t time_ns, struct error *error) {
    int64_t interval_ns = level_interval_ns(next_level(level));
    struct segments roots = {0};
    database_begin(database, false);
    segments_list(database, &roots,
                  SEGMENTS_WHERE "parent = ? AND level = ? AND start_ns / ? = ? ORDER BY first_ns",
                  NUMBERS(NO_PARENT, level, interval_ns, time_ns / interval_ns));
    int result = database_end(database, error);
    int fewer = 0;
    for (size_t done = 0; done < roots.count && result >= 0; done += (size_t)result) {
        result = adopt(database, roots.all + done, roots.count - done, error);
        fewer += result - 1;
    }
    segments_free(&roots);
    return result < 0 ? result : fewer;
}

// Rolling does not depend on the clock, so deltas that come late, or from another time altogether, need no
// care of their own.
int roll_up(struct database *database, struct error *error) {
    int result = 0;
    for (int64_t level = FINEST; level < TOP_LEVEL && result == 0; level++) {
        database_begin(database, false);
        int64_t roots = database_run(database, "SELECT count(*) FROM pieces WHERE parent = ? AND level = ?",
                                     NUMBERS(NO_PARENT, level));
        int64_t quietest_ns = database_run(database,
                                           "SELECT min(start_ns) FROM pieces WHERE parent = ? AND level = ?"
                                           " GROUP BY start_ns / ? ORDER BY max(id) LIMIT 1",
                                           NUMBERS(NO_PARENT, level, level_interval_ns(level + 1)));
        result = database_end(database, error);
        if (result == 0 && roots > (level == 1 ? FIRST_LEVEL_ROOTS : ROOTS)) {
            result = roll_interval(database, level, quietest_ns, error);
            result = result < 0 ? result : 1;
        }
    }
    return result;
}
