#include "collector/stacks/python/line_table.h"

// Entry codes from 3.11 on. Those below ONE_LINE stay on the line; ONE_LINE and the next two add 0, 1 and 2.
enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
enum { ENTRY_START = 0x80, VARINT_MORE = 0x40, NO_LINE_310 = -128 };

static uint32_t checked(int64_t line) {
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

// Pairs of bytes: how many bytes of code, and the change of line.
uint32_t line_table_find_310(const uint8_t *table, size_t size, int first_line, int64_t instruction) {
    int64_t line = first_line;
    int64_t end = 0;
    if (instruction < 0)
        return checked(line);
    for (size_t at = 0; at + 1 < size; at += 2) {
        int change = table[at + 1] < 128 ? table[at + 1] : table[at + 1] - 256;
        line += change == NO_LINE_310 ? 0 : change;
        end += table[at];
        if (end / 2 > instruction)
            return change == NO_LINE_310 ? 0 : checked(line);
    }
    return 0;
}

// Six bits a byte, lowest first; the lowest bit of all is the sign.
static int64_t read_signed_varint(const uint8_t *bytes, size_t size) {
    int64_t value = 0;
    for (size_t i = 0; i < size && i < 6; i++) {
        value |= (int64_t)(bytes[i] & (VARINT_MORE - 1)) << (6 * i);
        if (!(bytes[i] & VARINT_MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

// Only an entry's first byte has the top bit. It holds the code, and how many code units the entry covers.
uint32_t line_table_find(const uint8_t *table, size_t size, int first_line, int64_t instruction) {
    int64_t line = first_line;
    int64_t end = 0;
    if (instruction < 0)
        return checked(line);
    for (size_t at = 0; at < size; at++) {
        if (!(table[at] & ENTRY_START))
            continue;
        int code = table[at] >> 3 & 15;
        if (code == NO_COLUMNS || code == LONG_FORM)
            line += read_signed_varint(table + at + 1, size - at - 1);
        else if (code >= ONE_LINE && code < NO_COLUMNS)
            line += code - ONE_LINE;
        end += (table[at] & 7) + 1;
        if (end > instruction)
            return code == NO_LOCATION ? 0 : checked(line);
    }
    return 0;
}
