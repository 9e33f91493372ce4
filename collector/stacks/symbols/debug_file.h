// Where a library's debug information is: in the library, or in the places where gdb looks.
#pragma once

#include "dwarf/protocol/protocol.h"

#include <stdbool.h>

// What a library says of that.
struct debug_clues {
    bool is_within;
    char link[NAME_MAX + 1]; // from .gnu_debuglink, or ""
    uint32_t link_checksum;
    uint8_t build_id[MAX_BUILD_ID];
    uint32_t build_id_size;
};

// Returns whether there is one.
bool debug_file_find(const char *library, const struct debug_clues *clues, struct debug_file *file);
