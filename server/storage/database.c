#include "server/storage/database.h"

#include "base/files.h"
#include "exporters/receive/delta.h"
#include "server/storage/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "cuflame.db"

enum {
    INBOX_SHARES = 8, // of the reserve
    MAX_SEGMENT_SAMPLES = 1000000,
    RESERVE_PER_SEGMENT_SAMPLE = 256,
    DISK_PER_SENDER = 4096,
    LOG_PAGES = 256,
    PATIENCE_MS = 5000 // with another program that has the file open
};

static void share_out(struct storage *storage, int64_t disk_bytes) {
    int64_t most = (int64_t)INBOX_SHARES * MAX_DELTA_BYTES;
    int64_t reserve = disk_bytes / 2 < most ? disk_bytes / 2 : most;
    int64_t samples = reserve / RESERVE_PER_SEGMENT_SAMPLE;
    storage->disk_bytes = disk_bytes;
    storage->history_bytes = disk_bytes - reserve;
    storage->inbox_bytes = reserve / INBOX_SHARES;
    storage->segment_samples = samples < MAX_SEGMENT_SAMPLES ? (uint32_t)samples : MAX_SEGMENT_SAMPLES;
    storage->senders = disk_bytes / DISK_PER_SENDER;
}

// The token would be of no use if all could read the data. SQLite gives its other files the database's mode.
// A database that has been opened to a group alone stays so.
static int keep_private(const struct storage *storage, struct error *error) {
    static const char *const names[] = {FILE_NAME, FILE_NAME "-wal", FILE_NAME "-shm"};
    int file = openat(storage->folder, FILE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return error_set(error, -errno, "cannot open %s: %m", storage->path);
    close(file);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct stat status;
        if (fstatat(storage->folder, names[i], &status, 0) == 0 && S_ISREG(status.st_mode) &&
            status.st_mode & S_IRWXO && fchmodat(storage->folder, names[i], status.st_mode & S_IRWXU, 0) < 0)
            return error_set(error, -errno, "cannot keep other users out of %s: %m", storage->path);
    }
    return 0;
}

int storage_open(struct storage *storage, const char *folder, int64_t disk_bytes, struct error *error) {
    *storage = (struct storage){.folder = -1, .writing = PTHREAD_MUTEX_INITIALIZER};
    share_out(storage, disk_bytes);
    // SQLite would take a name that begins with "file:" for a URI.
    if (snprintf(storage->path, sizeof storage->path, "%s%s/" FILE_NAME, *folder == '/' ? "" : "./",
                 folder) >= PATH_MAX - (int)sizeof "-wal")
        return error_set(error, -ENAMETOOLONG, "the data folder's name is too long");
    int result = folder_make(folder, error);
    if (result < 0)
        return result;
    storage->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (storage->folder < 0)
        return error_set(error, -errno, "cannot open the folder %s: %m", folder);
    if (flock(storage->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, -EBUSY, "another server is using %s; name another folder with --data",
                         folder);
    result = keep_private(storage, error);
    if (result < 0)
        return result;
    struct database database;
    result = database_open(&database, storage, true, error);
    if (result == 0)
        result = schema_prepare(&database, error);
    database_close(&database);
    return result;
}

void storage_close(struct storage *storage) {
    if (storage->folder >= 0)
        close(storage->folder);
}

int64_t storage_size(const struct storage *storage) {
    static const char *const names[] = {FILE_NAME, FILE_NAME "-wal", FILE_NAME "-shm"};
    int64_t size = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct stat status;
        size += fstatat(storage->folder, names[i], &status, 0) == 0 ? status.st_size : 0;
    }
    return size;
}

static void fail(struct database *database) {
    if (database->result < 0)
        return;
    int code = sqlite3_errcode(database->connection);
    int cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(database->connection) : 0;
    database->result = error_set(&database->error, code == SQLITE_NOMEM ? -ENOMEM : -EIO, "%s: %s%s%s",
                                 database->storage->path, sqlite3_errmsg(database->connection),
                                 cause ? ": " : "", cause ? strerror(cause) : "");
}

int database_open(struct database *database, struct storage *storage, bool is_durable, struct error *error) {
    *database = (struct database){.storage = storage};
    char settings[256];
    (void)snprintf(settings, sizeof settings,
                   "PRAGMA busy_timeout = %d; PRAGMA synchronous = %s; PRAGMA secure_delete = OFF;"
                   "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = %d;"
                   "PRAGMA journal_size_limit = %" PRId64,
                   PATIENCE_MS, is_durable ? "FULL" : "NORMAL", LOG_PAGES, storage->inbox_bytes);
    if (sqlite3_open_v2(storage->path, &database->connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK ||
        sqlite3_exec(database->connection, settings, NULL, NULL, NULL) != SQLITE_OK) {
        fail(database);
        *error = database->error;
    }
    return database->result;
}

void database_close(struct database *database) {
    sqlite3_close(database->connection);
    database->connection = NULL;
}

void database_begin(struct database *database, bool to_write) {
    // SQLite's own waiting is by sleeps, which would starve a writer.
    if (to_write)
        pthread_mutex_lock(&database->storage->writing);
    database->is_writing = to_write;
    database->result = 0;
    database_run(database, to_write ? "BEGIN IMMEDIATE" : "BEGIN", NULL);
}

int database_end(struct database *database, struct error *error) {
    database_run(database, "COMMIT", NULL);
    if (database->result < 0) {
        *error = database->error;
        (void)sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL); // unless SQLite already has
    }
    if (database->is_writing)
        pthread_mutex_unlock(&database->storage->writing);
    return database->result;
}

void database_check(struct database *database, int result) {
    if (database->result == 0)
        database->result = error_from_code(&database->error, result);
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql, const int64_t *numbers) {
    sqlite3_stmt *statement = NULL;
    if (database->result == 0 &&
        sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL) != SQLITE_OK)
        fail(database);
    // A parameter with a name is not a number, and is the caller's to bind.
    for (int at = 1; numbers && at <= sqlite3_bind_parameter_count(statement); at++) {
        const char *name = sqlite3_bind_parameter_name(statement, at);
        if (!name || *name == '?')
            sqlite3_bind_int64(statement, at, numbers[at - 1]);
    }
    return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement) {
    int state = statement && database->result == 0 ? sqlite3_step(statement) : SQLITE_DONE;
    if (state == SQLITE_ROW)
        return true;
    if (state != SQLITE_DONE)
        fail(database);
    sqlite3_finalize(statement);
    return false;
}

int64_t database_finish(struct database *database, sqlite3_stmt *statement) {
    int64_t number = 0;
    while (database_next(database, statement))
        number = sqlite3_column_int64(statement, 0);
    return number;
}

int64_t database_run(struct database *database, const char *sql, const int64_t *numbers) {
    return database_finish(database, database_prepare(database, sql, numbers));
}
