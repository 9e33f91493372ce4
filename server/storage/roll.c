#include "roll.h"

#include "excerpt.h"
#include "history.h"
#include "pieces.h"

#include <errno.h>
#include <stdlib.h>

// A window of the first level gets a piece from each of two or three folds. The others get four children, and
// are seen to be whole when the next window has its first.
enum { FIRST_LEVEL_ROOTS = 12, ROOTS = 5, MAX_BUCKETS = 1024, SAMPLES_PER_PROCESS = 16 };

static int64_t next_level(int64_t level) {
    return level < TOP_LEVEL ? level + 1 : level;
}

// With the narrowest bucket that holds all of theirs.
static struct piece parent_of(const struct piece *children, size_t count) {
    struct piece parent = {.level = next_level(children->level),
                           .start_ns = children->start_ns,
                           .width_ns = children->width_ns,
                           .first_ns = INT64_MAX};
    for (const struct piece *child = children; child < children + count; child++) {
        while (child->start_ns < parent.start_ns ||
               child->start_ns + child->width_ns > parent.start_ns + parent.width_ns) {
            parent.width_ns *= 2;
            parent.start_ns -= parent.start_ns % parent.width_ns;
        }
        parent.first_ns = child->first_ns < parent.first_ns ? child->first_ns : parent.first_ns;
        parent.last_ns = child->last_ns > parent.last_ns ? child->last_ns : parent.last_ns;
    }
    return parent;
}

// A history can give up stacks, but never a process.
static bool can_take(const struct history *sum, const struct profile *child) {
    return profile_can_take(sum->profile, child) &&
           profile_sizes(sum->profile).processes + profile_sizes(child).processes <=
               sum->size / SAMPLES_PER_PROCESS;
}

// Makes a parent for as many of the children as fit in one. Returns how many, or a negative errno.
static int adopt(struct database *database, struct piece *children, size_t count, struct error *error) {
    struct piece widest = parent_of(children, count);
    struct history sum;
    int result = error_from_profile(error, history_init(&sum, database->storage->piece_samples, MAX_BUCKETS));
    size_t taken = 0;
    for (bool fits = true; taken < count && fits && result == 0; taken += fits) {
        struct profile *child;
        result = piece_load(database, &children[taken], &child, error);
        fits = result == 0 && (!taken || can_take(&sum, child));
        if (fits) {
            struct bucket bucket = {widest.start_ns, widest.width_ns, 1};
            result = error_from_profile(error, excerpt_add_widened(sum.profile, child, bucket));
            history_bound(&sum);
        }
        profile_free(child);
    }
    struct piece parent = parent_of(children, taken);
    parent.start_ns = widest.start_ns;
    parent.width_ns = widest.width_ns;
    bool is_in_vain = taken == 1 && children->level == TOP_LEVEL;
    if (result == 0 && !is_in_vain)
        result = error_from_profile(error, piece_pack(&parent, sum.profile));
    history_free(&sum);
    if (result < 0 || is_in_vain)
        return result < 0 ? result : 1;
    database_begin(database, true);
    piece_insert(database, &parent);
    for (size_t i = 0; i < taken; i++)
        database_run(database, "UPDATE pieces SET parent = ? WHERE id = ?",
                     NUMBERS(parent.id, children[i].id));
    result = database_end(database, error);
    free(parent.body.data);
    return result < 0 ? result : (int)taken;
}

int roll_window(struct database *database, int64_t level, int64_t time_ns, struct error *error) {
    int64_t window_ns = level_window_ns(next_level(level));
    struct pieces roots = {0};
    database_begin(database, false);
    pieces_list(database, &roots,
                PIECES_WHERE "parent = ? AND level = ? AND start_ns / ? = ? ORDER BY first_ns",
                NUMBERS(NO_PARENT, level, window_ns, time_ns / window_ns));
    int result = database_end(database, error);
    int fewer = 0;
    for (size_t done = 0; done < roots.count && result >= 0; done += (size_t)result) {
        result = adopt(database, roots.all + done, roots.count - done, error);
        fewer += result - 1;
    }
    pieces_free(&roots);
    return result < 0 ? result : fewer;
}

// No clock decides, so deltas that come late, or from another time altogether, need no care of their own.
int roll_up(struct database *database, struct error *error) {
    int result = 0;
    for (int64_t level = FINEST; level < TOP_LEVEL && result >= 0;) {
        database_begin(database, false);
        int64_t roots = database_run(database, "SELECT count(*) FROM pieces WHERE parent = ? AND level = ?",
                                     NUMBERS(NO_PARENT, level));
        int64_t quietest_ns = database_run(database,
                                           "SELECT min(start_ns) FROM pieces WHERE parent = ? AND level = ?"
                                           " GROUP BY start_ns / ? ORDER BY max(id) LIMIT 1",
                                           NUMBERS(NO_PARENT, level, level_window_ns(level + 1)));
        result = database_end(database, error);
        if (roots <= (level == 1 ? FIRST_LEVEL_ROOTS : ROOTS))
            level++;
        else if (result == 0)
            result = roll_window(database, level, quietest_ns, error);
    }
    return result < 0 ? result : 0;
}
