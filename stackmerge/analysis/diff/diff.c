#include "stackmerge/analysis/diff/diff.h"

#include "base/rounding.h"
#include "stackmerge/analysis/diff/common_detail.h"
#include "stackmerge/analysis/diff/moved_lines.h"
#include "stackmerge/model/copier.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/margin.h"
#include "stackmerge/view/selection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

const char *const diff_side_names[DIFF_SIDES] = {DIFF_EARLIER, DIFF_LATER};

enum diff_side diff_side_of(const char *value) {
    return value && strcmp(value, diff_side_names[DIFF_AFTER]) == 0 ? DIFF_AFTER : DIFF_BEFORE;
}

// What names a process says nothing of another run. Leaving it out also makes room for the side.
static size_t relabel(struct label *labels, size_t count, const void *side) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < MAX_LABELS - 1; i++)
        if (strcmp(labels[i].key, "process") != 0 && strcmp(labels[i].key, "pid") != 0 &&
            strcmp(labels[i].key, PHASE_KEY) != 0)
            labels[kept++] = labels[i];
    labels[kept] = (struct label){DIFF_KEY, side};
    return kept + 1;
}

// Makes the copier give each earlier frame the line that it has in the later run.
static int follow_lines(struct copier *copier, const struct profile *after) {
    const struct profile *before = copier->from;
    uint32_t count = profile_sizes(before).frames;
    uint32_t *frames = calloc(count, sizeof *frames);
    int result = frames ? moved_lines_follow(copier->into, before, after, frames) : -ENOMEM;
    for (uint32_t id = 0; id < count && result == 0; id++)
        copier_set_frame(copier, id, frames[id]);
    free(frames);
    return result;
}

// Each side has half of the slots, so that its margins are its own.
static struct bucket slot_bucket(struct margin_slots slots, const struct bucket *bucket,
                                 enum diff_side side) {
    int slot = margin_slot(slots, bucket);
    if (slot < 0)
        return (struct bucket){.coverage = 1};
    return (struct bucket){(MARGIN_SLOTS + ((int)side * MARGIN_SLOTS + slot) / DIFF_SIDES) * BUCKET_NS,
                           BUCKET_NS, bucket->coverage};
}

static int drop_slots(struct diff *diff) {
    struct copier copier;
    int result = copier_begin(&copier, diff->both);
    struct bucket timeless = {.coverage = MIN(diff->coverages[DIFF_BEFORE], diff->coverages[DIFF_AFTER])};
    for (uint32_t id = 0; id < profile_sizes(diff->both).buckets && result == 0; id++)
        copier_set_bucket(&copier, id, profile_intern_bucket(copier.into, timeless));
    for (uint32_t id = 0; id < profile_sizes(diff->both).samples && result == 0; id++)
        result = copier_add_sample(&copier, id, COPY_ALL);
    diff->slotted = diff->both;
    diff->both = copier_finish(&copier, result);
    return diff->both ? 0 : -ENOMEM;
}

static int add_side(struct diff *diff, struct profile *const *alike, enum diff_side side, bool is_steady) {
    const struct profile *from = alike[side];
    struct profile_sizes sizes = profile_sizes(from);
    struct copier copier;
    int result = copier_init(&copier, diff->both, from, 0);
    copier.relabel = relabel;
    copier.relabelling = diff_side_names[side];
    if (result == 0 && side == DIFF_BEFORE)
        result = follow_lines(&copier, alike[DIFF_AFTER]);
    struct margin_slots slots = margin_slots_of(from);
    for (uint32_t id = 0; id < sizes.buckets && result == 0; id++)
        copier_set_bucket(
            &copier, id,
            profile_intern_bucket(diff->both, slot_bucket(slots, profile_bucket(from, id), side)));
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++)
        if (!is_steady || phase_of(from, profile_sample(from, id)->labels) == PHASE_STEADY)
            result = copier_add_sample(&copier, id, COPY_ALL);
    if (result == 0)
        result = copier_add_gpus_and_losses(&copier);
    copier_free(&copier);
    return result;
}

static int keep_matching(struct diff *diff, struct patterns patterns) {
    struct profile *all = diff->both;
    bool *stacks = NULL;
    diff->both = profile_new(NULL);
    int result = diff->both ? patterns_choose(all, patterns, &stacks) : -ENOMEM;
    if (result == 0)
        result = selection_copy(diff->both, all, &(struct selection){.to_ns = INT64_MAX}, stacks);
    free(stacks);
    profile_free(all);
    return result;
}

static int64_t change_of(const struct diff_row *row) {
    return llabs(row->values[DIFF_AFTER] - row->values[DIFF_BEFORE]);
}

static int by_largest_change(const void *left, const void *right) {
    if (change_of(left) != change_of(right))
        return change_of(left) > change_of(right) ? -1 : 1;
    return strcmp(((const struct diff_row *)left)->name, ((const struct diff_row *)right)->name);
}

int64_t diff_scale(const struct diff *diff, enum diff_side side, int64_t value) {
    int64_t steps = diff->is_per_step ? diff->steps[side].all_count : 1;
    return value / steps + (value % steps > steps / 2);
}

int64_t diff_margin(const int64_t margins[DIFF_SIDES]) {
    double before = (double)margins[DIFF_BEFORE];
    double after = (double)margins[DIFF_AFTER];
    return before > 0 || after > 0 ? square_root(before * before + after * after) : 0;
}

static int compare_rows(struct diff *diff, enum row_kind kind) {
    const struct summary *summary = &diff->summary;
    struct diff_rows *table = &diff->tables[kind];
    table->rows = calloc((size_t)summary->rows.table.count + 1, sizeof *table->rows);
    if (!table->rows)
        return -ENOMEM;
    for (const struct summary_part *part = summary->groups; part < summary->groups + summary->group_count;
         part++) {
        enum diff_side side = diff_side_of(part->label_value);
        diff->totals[side] = diff_scale(diff, side, part->total);
        diff->margins[side] =
            summary->metric < DENSE_METRICS ? diff_scale(diff, side, part->margins[summary->metric]) : 0;
        for (enum metric metric = 0; metric < METRICS; metric++)
            diff->values[metric][side] = diff_scale(diff, side, part->values[metric]);
        for (size_t i = 0; i < part->tables[kind].count; i++) {
            const struct summary_row *row = &part->tables[kind].rows[i];
            table->rows[row->id].name = row->name;
            table->rows[row->id].values[side] = diff_scale(diff, side, row->value);
            table->rows[row->id].margins[side] = diff_scale(diff, side, row->margin);
            table->rows[row->id].calls[side] = diff_scale(diff, side, row->calls);
        }
    }
    for (uint32_t id = 0; id < summary->rows.table.count; id++)
        if (change_of(&table->rows[id]) > diff_margin(table->rows[id].margins))
            table->rows[table->count++] = table->rows[id];
        else
            table->within_margins += change_of(&table->rows[id]) > 0;
    qsort(table->rows, table->count, sizeof *table->rows, by_largest_change);
    return 0;
}

int diff_build(struct diff *diff, const struct diff_request *request) {
    const struct profile *before = request->sides[DIFF_BEFORE];
    const struct profile *after = request->sides[DIFF_AFTER];
    *diff = (struct diff){{before, after},
                          {request->steps[DIFF_BEFORE], request->steps[DIFF_AFTER]},
                          request->is_per_step,
                          profile_new(NULL),
                          .coverages = {profile_coverage(before), profile_coverage(after)},
                          .has_patterns = request->patterns.count > 0};
    struct profile *alike[DIFF_SIDES] = {common_detail_keep(before, after),
                                         common_detail_keep(after, before)};
    int result = diff->both && alike[DIFF_BEFORE] && alike[DIFF_AFTER]
                     ? add_side(diff, alike, DIFF_AFTER, request->is_steady)
                     : -ENOMEM;
    if (result == 0)
        result = add_side(diff, alike, DIFF_BEFORE, request->is_steady);
    profile_free(alike[DIFF_BEFORE]);
    profile_free(alike[DIFF_AFTER]);
    if (result == 0 && diff->has_patterns)
        result = keep_matching(diff, request->patterns);
    if (result == 0)
        result = summary_build(&diff->summary, diff->both, request->metric, DIFF_KEY);
    for (enum row_kind kind = 0; kind < ROW_KINDS && result == 0; kind++)
        result = compare_rows(diff, kind);
    return result == 0 && MIN(diff->coverages[DIFF_BEFORE], diff->coverages[DIFF_AFTER]) < 1
               ? drop_slots(diff)
               : result;
}

bool diff_is_estimated(const struct diff *diff) {
    return coverage_affects(diff->summary.metric) &&
           (diff->coverages[DIFF_BEFORE] < 1 || diff->coverages[DIFF_AFTER] < 1);
}

void diff_free(struct diff *diff) {
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
        free(diff->tables[kind].rows);
    summary_free(&diff->summary);
    profile_free(diff->both);
    profile_free(diff->slotted);
}
