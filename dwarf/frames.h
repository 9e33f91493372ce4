// The function, file and line at an address, for each function that is inlined there too.
#pragma once

#include "dwarf/debug_info.h"

// Fills the answer's frames, and returns the size of its text.
size_t frames_at(struct debug_info *info, Dwarf_Addr address, struct dwarf_answer *answer);
