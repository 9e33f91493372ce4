// A profile's summary, for a person and for a program.
#pragma once

#include "summary.h"
#include "text_table.h"

// Of each table's column of names.
extern const char *const report_headings[ROW_KINDS];

// Each table shows at most `top` rows, and as many groups get tables. Returns 0 or -ENOMEM.
int report_print(const struct terminal *terminal, const struct profile *profile,
                 const struct summary *summary, size_t top);
// Every row, as JSON. Returns 0 or -ENOMEM.
int report_write_json(FILE *out, const struct profile *profile, const struct summary *summary);
