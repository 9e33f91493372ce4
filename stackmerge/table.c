#include "table.h"

#include "hash.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 16, MAX_CAPACITY = 1U << 30 };

void table_init(struct table *table, size_t key_size, size_t row_size, uint32_t limit) {
    *table = (struct table){.key_size = (uint32_t)key_size, .row_size = (uint32_t)row_size, .limit = limit};
}

void table_clear(struct table *table) {
    free(table->rows);
    free(table->slots);
    table_init(table, table->key_size, table->row_size, table->limit);
}

// Most keys are one word, and the compiler makes far shorter work of a size that it knows.
static size_t hash_of(const struct table *table, const void *key) {
    return table->key_size == sizeof(uint64_t) ? hash_bytes(0, key, sizeof(uint64_t))
                                               : hash_bytes(0, key, table->key_size);
}

static bool holds(const struct table *table, uint32_t id, const void *key) {
    return table->key_size == sizeof(uint64_t) ? memcmp(table_row(table, id), key, sizeof(uint64_t)) == 0
                                               : memcmp(table_row(table, id), key, table->key_size) == 0;
}

// The slot that holds the key, or the empty one where it belongs. Half the slots are always empty.
static uint32_t *slot_of(const struct table *table, const void *key) {
    size_t mask = (size_t)table->capacity * 2 - 1;
    size_t at = hash_of(table, key) & mask;
    while (table->slots[at] && !holds(table, table->slots[at] - 1, key))
        at = (at + 1) & mask;
    return &table->slots[at];
}

uint32_t table_find(const struct table *table, const void *key) {
    return table->count ? *slot_of(table, key) - 1 : NO_ID;
}

static void index_rows(struct table *table) {
    for (uint32_t id = 0; id < table->count; id++)
        *slot_of(table, table_row(table, id)) = id + 1;
}

void table_truncate(struct table *table, uint32_t count) {
    if (count >= table->count)
        return;
    table->count = count;
    memset(table->slots, 0, (size_t)table->capacity * 2 * sizeof *table->slots);
    index_rows(table);
}

bool table_reserve(struct table *table, uint32_t count) {
    if (count <= table->capacity)
        return true;
    if (count > MAX_CAPACITY)
        return false;
    uint32_t capacity = FIRST_CAPACITY;
    while (capacity < count)
        capacity *= 2;
    uint32_t *slots = calloc((size_t)capacity * 2, sizeof *slots);
    unsigned char *rows = slots ? realloc(table->rows, (size_t)capacity * table->row_size) : NULL;
    if (!rows) {
        free(slots);
        return false;
    }
    free(table->slots);
    table->rows = rows;
    table->slots = slots;
    table->capacity = capacity;
    index_rows(table);
    return true;
}

uint32_t table_intern(struct table *table, const void *key) {
    uint32_t id = table_find(table, key);
    if (id != NO_ID || table->count >= table->limit || !table_reserve(table, table->count + 1))
        return id;
    id = table->count++;
    unsigned char *row = table_row(table, id);
    memcpy(row, key, table->key_size);
    memset(row + table->key_size, 0, table->row_size - table->key_size);
    *slot_of(table, key) = id + 1;
    return id;
}
