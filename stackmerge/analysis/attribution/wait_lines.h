// A gap names the wait before it by the line that was the user's while recording. With other patterns for
// --own, that wait now counts at another line of its stack.
#pragma once

#include "stackmerge/analysis/attribution/rows.h"

// The name of the line that has the wait now, for a stack that ends in a FRAME_AFTER_WAIT. Where that one
// line has become several, it is that of the longest waits.
const char *wait_line_of(struct rows *rows, uint32_t stack);
