// The part of a summary that compares ranks or workers.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/analysis/answer.h"

// Prints nothing if there are none. Each table has at most `top` rows; with 0 there are only verdicts.
// Returns 0 or -ENOMEM.
int report_ranks_print(const struct terminal *terminal, const struct answer *answer, size_t top);
