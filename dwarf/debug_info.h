// Finds the function at an address, and what a function lies within. libdw's own searches need
// .debug_aranges, which clang does not write, and miss a function that is declared within another, as lambdas
// and Fortran's are. A unit is read only when it is needed.
#pragma once

#include "dwarf/protocol/protocol.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct debug_info;

// Sets `*info` if it returns DWARF_READ. That lasts for ever.
enum dwarf_status debug_info_open(const struct debug_file *file, struct debug_info **info);
// `unit` has the line table. With split DWARF, the function is in another.
bool debug_info_find(struct debug_info *info, Dwarf_Addr address, Dwarf_Die *unit, Dwarf_Die *function);
// Replaces a function or a type with the namespace, type, module or function around it. False if there is
// none.
bool debug_info_parent(struct debug_info *info, Dwarf_Die *entry);
