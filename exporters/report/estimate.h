// The notice that figures are estimates, for a person.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/model/profile.h"

struct estimate_notice {
    char text[160];
};

// "" for a coverage of 1. `about` is NULL, or says in a word which of several profiles it is.
struct estimate_notice estimate_describe(double coverage, const char *about);
// The same with any text for the share: the viewer puts in that of what is selected.
struct estimate_notice estimate_describe_share(const char *share, const char *about);
// Returns whether there was anything to print.
bool estimate_print(const struct terminal *terminal, double coverage, const char *about);
// As a share of the value, such as "±3%", and rounded up.
struct number_text estimate_margin(int64_t margin, int64_t value);
// What recording under a budget has cost the job. Returns whether there was anything to print.
bool estimate_print_overhead(const struct terminal *terminal, const struct profile *profile);
