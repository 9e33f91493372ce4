// A profile's summary, for a person or for a program.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/timeline/phases/phases.h"

enum report_form {
    REPORT_BRIEF,      // the answer, and the top lines and kernels
    REPORT_TABLES,     // the answer, and every table
    REPORT_HISTOGRAMS, // and then the durations of kernels, copies, calls and ranges
    REPORT_JSON,       // every row
};

enum { BRIEF_LINES = 40 };

struct report_request {
    enum report_form form;
    enum phase_choice phase; // of the tables. By default the steady one, but all for JSON
    size_t top;              // rows in each table, and groups that get tables; when brief, lines in all
    const char *group_key;   // a label, or NULL
    bool reads_source;
    const struct steps *steps; // NULL, or those that came with the profile's phases
    const char *more;          // when brief: NULL, or a sentence on how to see the rest
};

// Returns 0 or -ENOMEM.
int report_write(const struct terminal *terminal, const struct profile *profile,
                 const struct report_request *request);
