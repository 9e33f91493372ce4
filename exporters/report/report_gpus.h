// The parts of a summary for a person that are about whole GPUs.
#pragma once

#include "exporters/report/report_parts.h"

// For at most `top`: how busy it was, and its memory's peak; and which are shared.
void report_gpus_print(const struct terminal *terminal, const struct report *report, size_t top);
// Tables of at most `top` rows.
void report_gpus_print_exposure(const struct terminal *terminal, const struct summary *summary, size_t top);
// A sentence, or NULL if no recorded processes share a GPU.
const char *report_gpus_sharing(const struct table *uses);
