// The server's SQLite file, and one thread's connection to it.
//
// Statements run between database_begin and database_end. After one fails the rest do nothing, and
// database_end undoes all and says why, so a transaction needs one check.
#pragma once

#include "base/error.h"

#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

// What the connections share.
struct storage {
    char path[PATH_MAX];
    int folder; // a descriptor that holds the lock
    pthread_mutex_t writing;
    // The cap on the folder, and what follows from it. The rest is for the log and for work under way.
    int64_t disk_bytes;
    int64_t history_bytes;    // all but the inbox
    int64_t inbox_bytes;      // past these, no delta is taken. Nor is a larger one
    uint32_t segment_samples; // a segment with more gives up its lightest stacks
    int64_t senders;          // how many are remembered
};

struct database {
    struct storage *storage;
    sqlite3 *connection;
    bool is_writing;
    int result;
    struct error error;
};

// Makes the folder and the file if need be, and locks them against another server.
int storage_open(struct storage *storage, const char *folder, int64_t disk_bytes, struct error *error);
void storage_close(struct storage *storage);
// The size of the files.
int64_t storage_size(const struct storage *storage);

// What a connection that `is_durable` commits is on the disk when database_end returns. Call database_close
// after a failure too.
int database_open(struct database *database, struct storage *storage, bool is_durable, struct error *error);
void database_close(struct database *database);
// A reader sees one snapshot, and blocks no writer. It keeps the log from being reused, so be brief.
void database_begin(struct database *database, bool to_write);
int database_end(struct database *database, struct error *error);
// Fails the transaction for a cause outside SQLite, if `result` is negative.
void database_check(struct database *database, int result);

// `numbers` go to the first parameters. NULL after a failure; that is fit for every function here.
sqlite3_stmt *database_prepare(struct database *database, const char *sql, const int64_t *numbers);
// Whether there is another row. Call it until there is none, which frees the statement.
bool database_next(struct database *database, sqlite3_stmt *statement);
// Runs it to its end. Returns the first column of the last row, or 0.
int64_t database_finish(struct database *database, sqlite3_stmt *statement);
int64_t database_run(struct database *database, const char *sql, const int64_t *numbers);

#define NUMBERS(...) ((const int64_t[]){__VA_ARGS__})
