// From an instruction to its source line. CPython's own function for this takes a lock in some builds.
#pragma once

#include <stddef.h>
#include <stdint.h>

// `instruction` counts two-byte code units. Both return 0 where there is no line, and never read past `size`.
uint32_t line_table_find_310(const uint8_t *table, size_t size, int first_line, int64_t instruction);
// For 3.11 and later.
uint32_t line_table_find(const uint8_t *table, size_t size, int first_line, int64_t instruction);
