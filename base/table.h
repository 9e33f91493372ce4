// A growing array of fixed-size rows with a hash index over each row's leading key bytes.
// Row ids count up from 0 and never change. Row pointers last until the next insertion.
// Keys are compared as bytes, so they must have no padding. Their size is a multiple of 4. Not thread-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// No such row, or no room for it.
#define NO_ID UINT32_MAX

struct table {
    unsigned char *rows;
    uint32_t *slots; // row id + 1, or 0 where empty
    uint32_t count, capacity, limit;
    uint32_t key_size, row_size;
    uint32_t recent; // the row that table_intern last found, and tries first
};

// Allocates nothing, so it cannot fail.
void table_init(struct table *table, size_t key_size, size_t row_size, uint32_t limit);
// Leaves the table empty and usable.
void table_clear(struct table *table);
// Keeps the first `count` rows, and all its memory.
void table_truncate(struct table *table, uint32_t count);
uint32_t table_find(const struct table *table, const void *key);
// Finds the key's row, or adds one that is zero after the key. NO_ID at the limit or without memory.
uint32_t table_intern(struct table *table, const void *key);
// Makes room for `count` rows in all, so that adding them cannot fail for want of memory.
bool table_reserve(struct table *table, uint32_t count);

static inline void *table_row(const struct table *table, uint32_t id) {
    return table->rows + (size_t)id * table->row_size;
}
