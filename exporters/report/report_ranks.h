// The part of a summary that compares ranks or workers.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/analysis/summary.h"

// Prints nothing if there are none. Each table has at most `top` rows. Returns 0 or -ENOMEM.
int report_ranks_print(const struct terminal *terminal, const struct summary *summary, size_t top);
