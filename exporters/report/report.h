// A profile's summary, for a person and for a program.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/analysis/summary.h"

// Each table of GPU work shows at most `top` rows, and as many groups get tables. The other tables show
// `other_top`. Returns 0 or -ENOMEM.
int report_print(const struct terminal *terminal, const struct profile *profile,
                 const struct summary *summary, size_t top, size_t other_top);
// The durations of the first `top` kernels, copies, calls and ranges.
void report_print_histograms(const struct terminal *terminal, const struct summary *summary, size_t top);
// Every row, as JSON. Returns 0 or -ENOMEM.
int report_write_json(FILE *out, const struct profile *profile, const struct summary *summary);
