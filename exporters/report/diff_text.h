// What changed between two profiles, for a person.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/analysis/diff/diff.h"

// Each table shows at most `top` rows. Returns 0 or -ENOMEM.
int diff_text_print(const struct terminal *terminal, const struct diff *diff, size_t top);
// Says which sides are estimates. diff_text_print begins with this.
void diff_text_print_estimates(const struct terminal *terminal, const struct diff *diff);
