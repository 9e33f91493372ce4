// CPython's line tables. The input is one as it stands, and also says what a sound one shall hold.
#include "collector/stacks/python/line_table.h"
#include "support.h"

#include <limits.h>

enum { MAX_ENTRIES = 64, MAX_ENTRY_BYTES = 8, FIRST_LINE = 1 << 24 };
enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };

struct entry {
    int code, units, change; // of the line
};

// Three bytes choose it.
static struct entry entry_of(const uint8_t *bytes) {
    struct entry entry = {bytes[0] >> 3 & 15, (bytes[0] & 7) + 1, 0};
    if (entry.code == NO_COLUMNS || entry.code == LONG_FORM)
        entry.change = (bytes[1] - 128) * (1 << bytes[2] % 11);
    else if (entry.code >= ONE_LINE && entry.code < NO_COLUMNS)
        entry.change = entry.code - ONE_LINE;
    return entry;
}

static uint8_t *write_entry(uint8_t *at, struct entry entry, uint8_t column) {
    *at++ = (uint8_t)(0x80 | entry.code << 3 | (entry.units - 1));
    if (entry.code == NO_COLUMNS || entry.code == LONG_FORM) {
        int rest = abs(entry.change) * 2 + (entry.change < 0);
        for (; rest >= 64; rest /= 64)
            *at++ = (uint8_t)(64 + rest % 64);
        *at++ = (uint8_t)rest;
    }
    int columns = entry.code < ONE_LINE ? 1 : entry.code < NO_COLUMNS ? 2 : entry.code == LONG_FORM ? 3 : 0;
    while (columns--)
        *at++ = column % 64;
    return at;
}

static void require_found_as_written(const uint8_t *data, size_t count) {
    uint8_t table[MAX_ENTRIES * MAX_ENTRY_BYTES];
    uint8_t table_310[MAX_ENTRIES * 2];
    uint8_t *end = table;
    int lines[] = {FIRST_LINE, FIRST_LINE};
    for (size_t i = 0, instruction = 0; i < count; i++) {
        struct entry entry = entry_of(data + 3 * i);
        bool has_line = entry.code != NO_LOCATION;
        end = write_entry(end, entry, data[3 * i + 2]);
        table_310[2 * i] = (uint8_t)(2 * entry.units);
        table_310[2 * i + 1] = (uint8_t)(has_line ? entry.change % 128 : -128);
        lines[0] += entry.change;
        lines[1] += entry.change % 128;
        for (int unit = 0; unit < entry.units; unit++, instruction++) {
            REQUIRE(line_table_find(table, (size_t)(end - table), FIRST_LINE, (int64_t)instruction) ==
                    (uint32_t)(has_line ? lines[0] : 0));
            REQUIRE(line_table_find_310(table_310, 2 * i + 2, FIRST_LINE, (int64_t)instruction) ==
                    (uint32_t)(has_line ? lines[1] : 0));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int first_lines[] = {INT_MIN, 1, INT_MAX};
    const int64_t instructions[] = {-1, 0, (int64_t)size, INT64_MAX};
    for (size_t i = 0; i < sizeof instructions / sizeof *instructions; i++) {
        REQUIRE(line_table_find(data, size, first_lines[size % 3], instructions[i]) <= INT32_MAX);
        REQUIRE(line_table_find_310(data, size, first_lines[size % 3], instructions[i]) <= INT32_MAX);
    }
    require_found_as_written(data, size / 3 < MAX_ENTRIES ? size / 3 : MAX_ENTRIES);
    return 0;
}
