// A profile's summary, for a person and for a program.
#pragma once

#include "summary.h"
#include "text_table.h"

// Each table shows at most `top` rows. Returns 0 or -ENOMEM.
int report_print(const struct terminal *terminal, const struct profile *profile,
                 const struct summary *summary, size_t top);
// One line for each kind of loss, and nothing if there are none.
void report_print_losses(const struct terminal *terminal, const struct profile *profile,
                         const struct summary *summary);
// Every row, as JSON. Returns 0 or -ENOMEM.
int report_write_json(FILE *out, const struct profile *profile, const struct summary *summary);
