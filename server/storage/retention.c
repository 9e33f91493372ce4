#include "server/storage/retention.h"

#include "base/clock.h"
#include "server/storage/inbox.h"
#include "server/storage/roll.h"

#define CLOCK_TOLERANCE_NS (60 * SECOND)

// Adding up the levels reads a row for each segment, so each time makes room for a while.
enum { SLACK_SHARES = 32 };

struct usage {
    int64_t page_bytes, used, spare; // `used` leaves out the inbox
    int64_t by_level[TOP_LEVEL + 1];
    bool spares_top;
};

static int measure(struct database *database, struct usage *usage, struct error *error) {
    database_begin(database, false);
    usage->page_bytes = database_run(database, "PRAGMA page_size", NULL);
    usage->spare = usage->page_bytes * database_run(database, "PRAGMA freelist_count", NULL);
    usage->used = usage->page_bytes * database_run(database, "PRAGMA page_count", NULL) - usage->spare -
                  inbox_size(database);
    return database_end(database, error);
}

static int add_up_levels(struct database *database, struct usage *usage, struct error *error) {
    database_begin(database, false);
    for (int level = FINEST; level <= TOP_LEVEL; level++)
        usage->by_level[level] =
            database_run(database, "SELECT sum(bytes) FROM pieces WHERE level = ?", NUMBERS(level));
    return database_end(database, error);
}

static int delete_below(struct database *database, struct usage *usage, int64_t parent, struct error *error) {
    database_begin(database, true);
    segment_delete_below(database, parent, usage->by_level);
    return database_end(database, error);
}

// Its roots can only be joined with each other. Those that cannot are kept while the rest has room.
static int give_up_at_top(struct database *database, struct usage *usage, const struct segment *root,
                          int64_t *expired, struct error *error) {
    int result = roll_interval(database, TOP_LEVEL, root->start_ns, error);
    if (result != 0)
        return result;
    usage->spares_top = usage->by_level[TOP_LEVEL] <= database->storage->history_bytes / 2;
    if (usage->spares_top)
        return 0;
    database_begin(database, true);
    segment_delete(database, root->id);
    result = database_end(database, error);
    *expired += result == 0;
    return result;
}

static int give_up(struct database *database, struct usage *usage, const struct segment *segment,
                   int64_t *expired, struct error *error) {
    if (segment->parent != NO_PARENT || segment->has_children)
        return delete_below(database, usage, segment->parent != NO_PARENT ? segment->parent : segment->id,
                            error);
    // A root has to move up before anything can go.
    int result = segment->level == TOP_LEVEL
                     ? give_up_at_top(database, usage, segment, expired, error)
                     : roll_interval(database, segment->level, segment->start_ns, error);
    return result < 0 ? result : add_up_levels(database, usage, error);
}

// Returns 1 if there is nothing left to give up.
static int give_up_some(struct database *database, struct usage *usage, int64_t *expired,
                        struct error *error) {
    int heaviest = FINEST;
    for (int level = FINEST; level <= TOP_LEVEL - usage->spares_top; level++)
        heaviest = usage->by_level[level] > usage->by_level[heaviest] ? level : heaviest;
    struct segments oldest = {0};
    database_begin(database, false);
    // What a wrong clock has dated ahead would otherwise outlast the present.
    segments_list(database, &oldest,
                  SEGMENTS_WHERE "level = ? AND start_ns > ? ORDER BY start_ns DESC LIMIT 1",
                  NUMBERS(heaviest, clock_ns(CLOCK_REALTIME) + CLOCK_TOLERANCE_NS));
    segments_list(database, &oldest, SEGMENTS_WHERE "level = ? ORDER BY start_ns LIMIT 1", NUMBERS(heaviest));
    int result = database_end(database, error);
    if (result == 0)
        result = oldest.count ? give_up(database, usage, oldest.all, expired, error) : 1;
    segments_free(&oldest);
    return result;
}

// Free pages are used again, so the file has to shrink only after a burst, or for a lower cap. It goes in
// steps, since the pages that move pass through the log.
static int shrink_file(struct database *database, struct usage *usage, struct error *error) {
    int64_t allowed = database->storage->history_bytes + 2 * database->storage->inbox_bytes;
    int result = 0;
    for (int64_t before = INT64_MAX;
         usage->used + usage->spare > allowed && usage->spare < before && result == 0;) {
        before = usage->spare;
        database_begin(database, true);
        database_run(database, "PRAGMA incremental_vacuum(256)", NULL);
        result = database_end(database, error);
        (void)sqlite3_wal_checkpoint(database->connection, NULL); // only this cuts the file
        result = result < 0 ? result : measure(database, usage, error);
    }
    // A reader may have kept the file or its log from being cut, and no later write need come.
    if (result == 0 && storage_size(database->storage) > allowed + 2 * database->storage->inbox_bytes)
        (void)sqlite3_wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return result;
}

int retention_enforce(struct database *database, int64_t *expired, struct error *error) {
    int64_t limit = database->storage->history_bytes;
    struct usage usage = {0};
    int result = measure(database, &usage, error);
    bool is_over = result == 0 && usage.used > limit;
    if (is_over)
        result = add_up_levels(database, &usage, error);
    while (is_over && result == 0 && usage.used > limit - limit / SLACK_SHARES) {
        result = give_up_some(database, &usage, expired, error);
        result = result != 0 ? result : measure(database, &usage, error);
    }
    return result < 0 ? result : shrink_file(database, &usage, error);
}
