// The rows of the table by module. Each part of the time is in one: folded layers, a layer that stands apart
// from those, a module without its children, the optimizer, or what is left.
#pragma once

#include "stackmerge/analysis/attribution/rows.h"

// NO_ID without memory.
uint32_t layer_row_of(struct rows *rows, uint32_t stack);
