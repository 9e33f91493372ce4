// The part of a summary that compares ranks or workers.
#pragma once

#include "summary.h"
#include "text_table.h"

// Prints nothing if there are none. Each table has at most `top` rows. Returns 0 or -ENOMEM.
int report_ranks_print(const struct terminal *terminal, const struct summary *summary, size_t top);
