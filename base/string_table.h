// Interned strings: equal text has one id and one address. Text is made valid UTF-8 on the way in.
// The addresses stay good until the table is cleared. Not thread-safe.
#pragma once

#include "base/table.h"

struct string_table {
    struct table table;
    size_t bytes, byte_limit;
};

void string_table_init(struct string_table *strings, size_t byte_limit);
void string_table_clear(struct string_table *strings);
// Ids count up from 0. NO_ID past the limit or without memory.
uint32_t string_table_intern(struct string_table *strings, const char *text);
// NO_ID if it is not there. Text that is not valid UTF-8 never is.
uint32_t string_table_find(const struct string_table *strings, const char *text);
// NULL for NO_ID.
const char *string_table_text(const struct string_table *strings, uint32_t id);
