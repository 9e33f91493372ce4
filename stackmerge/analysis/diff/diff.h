// Two profiles, compared.
#pragma once

#include "stackmerge/analysis/summary.h"
#include "stackmerge/timeline/phases/phases.h"
#include "stackmerge/view/pattern.h"

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

// The values of the label DIFF_KEY.
extern const char *const diff_side_names[DIFF_SIDES];

struct diff_row {
    const char *name;
    int64_t values[DIFF_SIDES], calls[DIFF_SIDES], margins[DIFF_SIDES];
};

// Largest change first, in either direction. Rows without a change are left out.
struct diff_rows {
    struct diff_row *rows;
    size_t count;
    size_t within_margins; // how many more changed by less than their estimates can tell
};

struct diff_request {
    const struct profile *sides[DIFF_SIDES]; // with their phases as labels. They must outlive the diff
    struct steps steps[DIFF_SIDES];
    enum metric metric;
    struct patterns patterns; // they see both sides with the later one's lines
    bool is_steady;           // only that phase is compared
    bool is_per_step;         // and the totals and rows are those of one step. Both sides have steps
};

struct diff {
    const struct profile *sides[DIFF_SIDES];
    struct steps steps[DIFF_SIDES];
    bool is_per_step;
    struct profile *both;    // their samples without times, and with the earlier's lines where they are now
    struct profile *slotted; // the same with margin.h's slots for times; NULL if both sides are exact
    double coverages[DIFF_SIDES];
    bool has_patterns;
    struct summary summary;
    int64_t totals[DIFF_SIDES], margins[DIFF_SIDES];
    int64_t values[METRICS][DIFF_SIDES];
    struct diff_rows tables[ROW_KINDS]; // each by its summary_table_metric
};

// Returns 0, -ENOMEM or -EOVERFLOW; call diff_free after any.
int diff_build(struct diff *diff, const struct diff_request *request);
// One side's value as the diff has it: for one step, if it is per step.
int64_t diff_scale(const struct diff *diff, enum diff_side side, int64_t value);
// That of the difference between the two.
int64_t diff_margin(const int64_t margins[DIFF_SIDES]);
void diff_free(struct diff *diff);
// Whether either side's total is an estimate.
bool diff_is_estimated(const struct diff *diff);
// `value` is that of the label DIFF_KEY.
enum diff_side diff_side_of(const char *value);
