// Two profiles, compared.
#pragma once

#include "stackmerge/analysis/summary.h"
#include "stackmerge/view/pattern.h"

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

// The label that tells the two apart, and its values.
#define DIFF_KEY "[side]"
extern const char *const diff_side_names[DIFF_SIDES];

struct diff_row {
    const char *name;
    int64_t values[DIFF_SIDES], calls[DIFF_SIDES];
};

// Largest change first, in either direction. Rows without a change are left out.
struct diff_rows {
    struct diff_row *rows;
    size_t count;
};

struct diff {
    const struct profile *sides[DIFF_SIDES];
    struct profile *both; // their samples without times, and with the earlier's lines where they are now
    double coverages[DIFF_SIDES];
    bool has_patterns;
    struct summary summary;
    int64_t totals[DIFF_SIDES];
    int64_t values[METRICS][DIFF_SIDES];
    struct diff_rows tables[ROW_KINDS]; // each by its summary_table_metric
};

// The two must outlive it. The patterns see both with the later one's lines. Returns 0, -ENOMEM or
// -EOVERFLOW; call diff_free after any.
int diff_build(struct diff *diff, const struct profile *before, const struct profile *after,
               enum metric metric, struct patterns patterns);
void diff_free(struct diff *diff);
// Whether either side's total is an estimate.
bool diff_is_estimated(const struct diff *diff);
// `value` is that of the label DIFF_KEY.
enum diff_side diff_side_of(const char *value);
