// Opens a file of debug information for libdw.
#pragma once

#include "dwarf/protocol/protocol.h"

#include <elfutils/libdw.h>

// Sets `*dwarf` if it returns DWARF_READ. The file stays open for ever.
enum dwarf_status sections_open(const struct debug_file *file, Dwarf **dwarf);
