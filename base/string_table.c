#include "base/string_table.h"

#include "base/hash.h"
#include "base/utf8.h"

#include <stdlib.h>

// What a string costs beyond its text: its row, its slots and the allocator's header.
enum { STRING_OVERHEAD = 40 };

struct string_row {
    uint64_t key; // the text's hash, counted up past other texts that have the same
    char *text;
};

void string_table_init(struct string_table *strings, size_t byte_limit) {
    table_init(&strings->table, sizeof(uint64_t), sizeof(struct string_row), NO_ID);
    strings->bytes = 0;
    strings->byte_limit = byte_limit;
}

void string_table_clear(struct string_table *strings) {
    for (uint32_t id = 0; id < strings->table.count; id++)
        free(((struct string_row *)table_row(&strings->table, id))->text);
    table_clear(&strings->table);
    strings->bytes = 0;
}

const char *string_table_text(const struct string_table *strings, uint32_t id) {
    return id == NO_ID ? NULL : ((struct string_row *)table_row(&strings->table, id))->text;
}

// Leaves in `key` where the text is, or where it belongs.
static uint32_t find(const struct string_table *strings, const char *text, uint64_t *key) {
    for (*key = hash_bytes(0, text, strlen(text));; ++*key) {
        uint32_t id = table_find(&strings->table, key);
        if (id == NO_ID || strcmp(string_table_text(strings, id), text) == 0)
            return id;
    }
}

uint32_t string_table_find(const struct string_table *strings, const char *text) {
    uint64_t key;
    return find(strings, text, &key);
}

uint32_t string_table_intern(struct string_table *strings, const char *text) {
    uint64_t key;
    uint32_t id = find(strings, text, &key);
    if (id != NO_ID)
        return id;
    size_t size = strlen(text);
    char *copy = utf8_is_valid(text, size) ? strdup(text) : utf8_repair(text, size);
    if (!copy)
        return NO_ID;
    size_t cost = strlen(copy) + STRING_OVERHEAD;
    id = find(strings, copy, &key);
    if (id == NO_ID && cost <= strings->byte_limit - strings->bytes) {
        id = table_intern(&strings->table, &key);
        if (id != NO_ID) {
            ((struct string_row *)table_row(&strings->table, id))->text = copy;
            strings->bytes += cost;
            return id;
        }
    }
    free(copy);
    return id;
}
