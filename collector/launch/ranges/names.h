// The names of NVTX's domains and ranges, within caps. These take a lock, so be on the slow path.
#pragma once

#include "stackmerge/model/profile.h"

// The file of a frame that stands for ranges which have names of their own, but found no room with this
// stack.
#define CUT_RANGES "cut"

enum { MAX_RANGE_NAME = 200 }; // with its zero byte. A longer one is cut

// A copy that lasts for ever, as the handle of a domain or a registered string. Past the cap it has "#" for
// each number, and later it is OTHER_RANGES.
const char *range_names_keep(const char *text);
// The catalog's frame for a range that opens at `stack`, or NO_ID. Each name multiplies the stacks within
// it, so names that keep coming, such as "step 17", get "#" for each number, and others join OTHER_RANGES.
uint32_t range_names_frame(const char *domain, const char *name, uint32_t stack);
// Known names multiply too, one within another. A name keeps all its work as long as this holds.
bool range_names_have_room(void);
// Counts a new pair of a stack and the ranges around it.
void range_names_note_stack(void);
