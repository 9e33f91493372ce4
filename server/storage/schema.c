#include "server/storage/schema.h"

#include <errno.h>
#include <inttypes.h>

#define APPLICATION_ID 1668638316 // "cufl"
#define SCHEMA_VERSION 1
#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)

// The bodies have a table of their own, since SQLite writes a whole row again to change one column.
static const char *const statements[] = {
    "CREATE TABLE pieces (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, level INTEGER NOT NULL,"
    " start_ns INTEGER NOT NULL, width_ns INTEGER NOT NULL, first_ns INTEGER NOT NULL,"
    " last_ns INTEGER NOT NULL, origin_ns INTEGER NOT NULL, holds INTEGER NOT NULL,"
    " is_pruned INTEGER NOT NULL,"
    " weight INTEGER NOT NULL, bytes INTEGER NOT NULL)",
    "CREATE INDEX pieces_by_parent ON pieces (parent, level)",
    "CREATE INDEX pieces_by_age ON pieces (level, start_ns, bytes)",
    "CREATE TABLE bodies (id INTEGER PRIMARY KEY, body BLOB NOT NULL)",
    "CREATE TABLE senders (sender TEXT PRIMARY KEY, sequence INTEGER NOT NULL, heard_s INTEGER NOT NULL)"
    " WITHOUT ROWID",
    "PRAGMA application_id = " TEXT_OF(APPLICATION_ID),
    "PRAGMA user_version = " TEXT_OF(SCHEMA_VERSION)};

int schema_prepare(struct database *database, struct error *error) {
    const char *path = database->storage->path;
    database_begin(database, false);
    int64_t application = database_run(database, "PRAGMA application_id", NULL);
    int64_t version = database_run(database, "PRAGMA user_version", NULL);
    bool is_empty = !database_run(database, "SELECT count(*) FROM sqlite_master", NULL);
    int result = database_end(database, error);
    if (result < 0)
        return result;
    if (!is_empty && application != APPLICATION_ID)
        return error_set(error, -EINVAL, "%s is another program's database", path);
    if (!is_empty && version != SCHEMA_VERSION)
        return error_set(error, -EINVAL,
                         "%s has schema version %" PRId64 ", and this cuflame reads %d; upgrade cuflame",
                         path, version, SCHEMA_VERSION);
    if (is_empty)
        database_run(database, "PRAGMA auto_vacuum = INCREMENTAL", NULL);
    database_run(database, "PRAGMA journal_mode = WAL", NULL);
    if (database->result < 0) {
        *error = database->error;
        return database->result;
    }
    database_begin(database, true);
    for (size_t i = 0; i < sizeof statements / sizeof *statements && is_empty; i++)
        database_run(database, statements[i], NULL);
    return database_end(database, error);
}

void schema_touch(struct database *database) {
    database_run(database, "PRAGMA user_version = " TEXT_OF(SCHEMA_VERSION), NULL);
}
