#include "pieces.h"

#include "profile_json.h"
#include "rendering.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_WINDOW_SHIFT = 4, LEVEL_SHIFT = 2, FIXED_WEIGHT = 64, STACKS_PER_WEIGHT = 4 };

_Static_assert(FIRST_WINDOW_SHIFT + LEVEL_SHIFT * (TOP_LEVEL - 1) == MAX_BUCKET_LEVEL, "one window has all");

int64_t level_window_ns(int64_t level) {
    return BUCKET_NS << (FIRST_WINDOW_SHIFT + (level > 1 ? LEVEL_SHIFT * (level - 1) : 0));
}

int pieces_append(struct pieces *pieces, struct piece piece) {
    if (pieces->count == pieces->capacity) {
        size_t capacity = pieces->capacity ? 2 * pieces->capacity : 16;
        struct piece *grown = reallocarray(pieces->all, capacity, sizeof *grown);
        if (!grown) {
            free(piece.body.data);
            return -ENOMEM;
        }
        *pieces = (struct pieces){grown, pieces->count, capacity};
    }
    pieces->all[pieces->count++] = piece;
    return 0;
}

void pieces_free(struct pieces *pieces) {
    for (size_t i = 0; i < pieces->count; i++)
        free(pieces->all[i].body.data);
    free(pieces->all);
    *pieces = (struct pieces){0};
}

void piece_describe(struct piece *piece, const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    piece->origin_ns = sizes.processes ? INT64_MAX : 0;
    for (uint32_t id = 0; id < sizes.processes; id++)
        if (profile_process(profile, id)->start_ns < piece->origin_ns)
            piece->origin_ns = profile_process(profile, id)->start_ns;
    piece->holds = profile_has_metric(profile, METRIC_LIVE);
    piece->weight = FIXED_WEIGHT + sizes.samples + sizes.points + sizes.frames + sizes.label_sets +
                    sizes.processes + sizes.stacks / STACKS_PER_WEIGHT;
}

int piece_pack(struct piece *piece, const struct profile *profile) {
    piece_describe(piece, profile);
    struct rendering json;
    int result = rendering_begin(&json);
    result = rendering_finish(&json, result < 0 ? result : profile_json_write(json.out, profile));
    if (result == 0)
        result = gzip_pack(json.data, json.size, &piece->body);
    free(json.data);
    return result;
}

int piece_unpack(struct piece *piece, struct profile **profile, struct error *error) {
    struct bytes text = piece->body;
    piece->body = (struct bytes){0};
    *profile = profile_new(NULL);
    int result = *profile ? 0 : error_from_profile(error, -ENOMEM);
    if (result == 0 && gzip_is_packed(text.data, text.size)) {
        struct bytes packed = text;
        text = (struct bytes){0};
        result = gzip_unpack(packed.data, packed.size, INT_MAX, &text, error);
        free(packed.data);
    }
    if (result == 0)
        result = profile_json_read(*profile, text.data ? text.data : "", text.size, error);
    free(text.data);
    if (result == 0)
        return 0;
    profile_free(*profile);
    *profile = NULL;
    return result == -ENOMEM ? result
                             : error_set(error, -EBADMSG, "piece %" PRId64 " of the database is damaged: %s",
                                         piece->id, error->text);
}

void pieces_list(struct database *database, struct pieces *pieces, const char *sql, const int64_t *numbers) {
    for (sqlite3_stmt *row = database_prepare(database, sql, numbers); database_next(database, row);) {
        struct piece piece = {0};
        int64_t *columns[] = {&piece.id,       &piece.parent,    &piece.level,   &piece.start_ns,
                              &piece.width_ns, &piece.first_ns,  &piece.last_ns, &piece.origin_ns,
                              &piece.holds,    &piece.is_pruned, &piece.weight,  &piece.bytes};
        int at = 0;
        for (; at < (int)(sizeof columns / sizeof *columns); at++)
            *columns[at] = sqlite3_column_int64(row, at);
        piece.has_children = sqlite3_column_int(row, at);
        database_check(database, pieces_append(pieces, piece));
    }
}

void piece_fetch(struct database *database, struct piece *piece) {
    sqlite3_stmt *row = database_prepare(database, "SELECT body FROM bodies WHERE id = ?", &piece->id);
    while (database_next(database, row)) {
        const void *body = sqlite3_column_blob(row, 0);
        size_t size = (size_t)sqlite3_column_bytes(row, 0);
        char *copy = body ? malloc(size) : NULL;
        piece->body = (struct bytes){copy ? memcpy(copy, body, size) : NULL, copy ? size : 0};
        database_check(database, copy || sqlite3_column_type(row, 0) != SQLITE_BLOB || !size ? 0 : -ENOMEM);
    }
}

void piece_insert(struct database *database, struct piece *piece) {
    piece->bytes = (int64_t)piece->body.size;
    database_run(database, "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 NUMBERS(piece->parent, piece->level, piece->start_ns, piece->width_ns, piece->first_ns,
                         piece->last_ns, piece->origin_ns, piece->holds, piece->is_pruned, piece->weight,
                         piece->bytes));
    piece->id = sqlite3_last_insert_rowid(database->connection);
    sqlite3_stmt *insertion = database_prepare(database, "INSERT INTO bodies VALUES (?, :body)", &piece->id);
    sqlite3_bind_blob64(insertion, 2, piece->body.data, piece->body.size, SQLITE_STATIC);
    database_finish(database, insertion);
}

void piece_delete(struct database *database, int64_t id) {
    database_run(database, "DELETE FROM pieces WHERE id = ?", &id);
    database_run(database, "DELETE FROM bodies WHERE id = ?", &id);
}

void piece_delete_below(struct database *database, int64_t id, int64_t *bytes_by_level) {
    struct pieces below = {0};
    pieces_list(database, &below,
                "WITH RECURSIVE below (id) AS (SELECT id FROM pieces WHERE parent = ?"
                " UNION ALL SELECT pieces.id FROM pieces JOIN below ON parent = below.id) " PIECES_WHERE
                "id IN below",
                &id);
    for (const struct piece *piece = below.all; piece < below.all + below.count; piece++) {
        piece_delete(database, piece->id);
        if (bytes_by_level)
            bytes_by_level[piece->level] -= piece->bytes;
    }
    pieces_free(&below);
}

int piece_load(struct database *database, struct piece *piece, struct profile **profile,
               struct error *error) {
    *profile = NULL;
    database_begin(database, false);
    piece_fetch(database, piece);
    int result = database_end(database, error);
    if (result == 0)
        result = piece_unpack(piece, profile, error);
    if (result != -EBADMSG)
        return result;
    database_begin(database, true);
    if (piece->parent != NO_PARENT) {
        piece_delete_below(database, piece->parent, NULL);
    } else {
        database_run(database, "UPDATE pieces SET level = ? WHERE id = ?", NUMBERS(DAMAGED, piece->id));
        database_run(database, "UPDATE pieces SET parent = ? WHERE parent = ?",
                     NUMBERS(NO_PARENT, piece->id));
    }
    result = database_end(database, error);
    return result < 0 ? result : error_set(error, -EBADMSG, "%s; it is set aside", error->text);
}
