// One thread's memory of ids in the catalog. Things are told apart by a 64-bit hash: of a million, two
// collide with a chance of 1 in 37 million.
#pragma once

#include "base/table.h"

struct cached_id {
    uint64_t hash;
    uint32_t id;
};

static inline void id_cache_init(struct table *table) {
    table_init(table, sizeof(uint64_t), sizeof(struct cached_id), NO_ID);
}

// NO_ID if it is not there.
static inline uint32_t id_cache_find(const struct table *table, uint64_t hash) {
    uint32_t row = table_find(table, &hash);
    return row == NO_ID ? NO_ID : ((struct cached_id *)table_row(table, row))->id;
}

// A table that holds `limit` starts afresh.
static inline void id_cache_note(struct table *table, uint32_t limit, uint64_t hash, uint32_t id) {
    if (table->count == limit)
        table_clear(table);
    uint32_t row = table_intern(table, &hash);
    if (row != NO_ID)
        ((struct cached_id *)table_row(table, row))->id = id;
}
