// The parts of a summary for a person that are about whole GPUs.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/analysis/summary.h"

// For each: how busy it was, and its memory's peak; and which are shared.
void report_gpus_print(const struct terminal *terminal, const struct profile *profile,
                       const struct summary *summary);
// Tables of at most `top` rows.
void report_gpus_print_exposure(const struct terminal *terminal, const struct summary *summary, size_t top);
// A sentence, or NULL if no recorded processes share a GPU.
const char *report_gpus_sharing(const struct table *uses);
