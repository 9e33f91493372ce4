#include "exporters/report/diff_text.h"

#include "exporters/report/estimate.h"
#include "exporters/report/value_text.h"
#include "stackmerge/analysis/answer.h"
#include "stackmerge/analysis/diff/missing_work.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/view/kernel_name.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct text_column columns[] = {
    {"change", 4}, {"", 3}, {"before", 2}, {"after", 2}, {"calls", 1}};

enum { COLUMNS = sizeof columns / sizeof *columns };

static struct number_text text_of_change(const struct diff *diff, enum metric metric,
                                         const int64_t values[DIFF_SIDES]) {
    int64_t change = values[DIFF_AFTER] - values[DIFF_BEFORE];
    struct number_text number;
    (void)snprintf(number.text, sizeof number.text, "%s%.30s",
                   change > 0   ? "+"
                   : change < 0 ? "-"
                                : "",
                   text_of_value(diff->both, metric, llabs(change)).text);
    return number;
}

static int print_table(const struct terminal *terminal, const struct diff *diff, enum row_kind kind,
                       size_t top) {
    const struct diff_rows *table = &diff->tables[kind];
    enum metric metric = summary_table_metric(&diff->summary, kind);
    size_t shown = table->count < top ? table->count : top;
    if (!shown && table->within_margins)
        text_paragraph(terminal, STYLE_DIM, "%s: no change is beyond the estimates' margins",
                       row_kind_infos[kind].heading);
    if (!shown)
        return 0;
    struct text_row *rows = calloc(shown, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    for (size_t i = 0; i < shown; i++) {
        const int64_t *values = table->rows[i].values;
        rows[i] = (struct text_row){{text_of_change(diff, metric, values),
                                     text_of_growth(values[DIFF_BEFORE], values[DIFF_AFTER]),
                                     text_of_value(diff->both, metric, values[DIFF_BEFORE]),
                                     text_of_value(diff->both, metric, values[DIFF_AFTER]),
                                     text_of_change(diff, METRIC_COUNT, table->rows[i].calls)},
                                    .name = table->rows[i].name};
    }
    bool has_calls = metric != METRIC_FOLDED && metric != METRIC_COUNT && !metric_is_level(metric);
    text_table_print(terminal, &(struct text_table){row_kind_infos[kind].heading, columns,
                                                    COLUMNS - !has_calls, rows, .row_count = shown,
                                                    .shorten = kind == ROW_KERNEL ? kernel_name_fit : NULL});
    if (shown < table->count)
        text_paragraph(terminal, STYLE_DIM, "and %zu more that changed less", table->count - shown);
    if (table->within_margins)
        text_paragraph(terminal, STYLE_DIM, "and %zu within the estimates' margins", table->within_margins);
    free(rows);
    return 0;
}

static void print_change(const struct terminal *terminal, const struct diff *diff, enum text_style style,
                         const char *title, enum metric metric, const int64_t values[DIFF_SIDES]) {
    text_paragraph(terminal, style, "%s: %s before, %s after: %s (%s)", title,
                   text_of_value(diff->both, metric, values[DIFF_BEFORE]).text,
                   text_of_value(diff->both, metric, values[DIFF_AFTER]).text,
                   text_of_change(diff, metric, values).text,
                   text_of_growth(values[DIFF_BEFORE], values[DIFF_AFTER]).text);
}

static bool have_one_function(const struct finding *a, const struct finding *b) {
    return a->frame && b->frame && strcmp(frame_function(a->frame), frame_function(b->frame)) == 0 &&
           strcmp(basename(a->frame->file), basename(b->frame->file)) == 0;
}

// A line may have moved, or another become the worst of its kind. But each function that starves the GPU is a
// cause of its own.
static bool are_alike(const struct finding *a, const struct finding *b, bool exactly) {
    return a->kind == b->kind &&
           (exactly ? strcmp(a->name, b->name) == 0 : a->kind != FINDING_STARVED || have_one_function(a, b));
}

static void print_finding(const struct terminal *terminal, const struct answer sides[DIFF_SIDES],
                          const struct finding *before, const struct finding *after) {
    const struct finding *named = before ? before : after;
    bool moved = after && strcmp(named->name, after->name) != 0;
    text_paragraph(terminal, STYLE_PLAIN, "%s, at %s: %s before, %s after%s%s", named->title, named->name,
                   before ? finding_stake(before, &sides[DIFF_BEFORE].findings).text : "no finding",
                   after ? finding_stake(after, &sides[DIFF_AFTER].findings).text : "no finding",
                   moved ? ", at " : "", moved ? after->name : "");
}

static void print_findings(const struct terminal *terminal, const struct answer sides[DIFF_SIDES]) {
    const struct findings *before = &sides[DIFF_BEFORE].findings;
    const struct findings *after = &sides[DIFF_AFTER].findings;
    const struct finding *partners[MAX_FINDINGS] = {0};
    bool is_taken[MAX_FINDINGS] = {0};
    for (int exactly = true; exactly >= false; exactly--) {
        for (size_t i = 0; i < before->count; i++) {
            for (size_t j = 0; j < after->count && !partners[i]; j++) {
                if (!is_taken[j] && are_alike(&before->all[i], &after->all[j], exactly)) {
                    partners[i] = &after->all[j];
                    is_taken[j] = true;
                }
            }
        }
    }
    for (size_t i = 0; i < before->count; i++)
        print_finding(terminal, sides, &before->all[i], partners[i]);
    for (size_t j = 0; j < after->count; j++)
        if (!is_taken[j])
            print_finding(terminal, sides, NULL, &after->all[j]);
}

// Most fixes leave GPU time as it was, and show in these tables.
static int print_whole_runs(const struct terminal *terminal, const struct diff *diff) {
    struct answer sides[DIFF_SIDES] = {0};
    int64_t steady_ns[DIFF_SIDES];
    int64_t outside_ns[DIFF_SIDES];
    int result = 0;
    for (enum diff_side side = 0; side < DIFF_SIDES && result == 0; side++) {
        result = answer_build(&sides[side], diff->sides[side], diff->steps[side], NULL);
        outside_ns[side] = diff->steps[side].between_ns + sides[side].phases[PHASE_PAUSE].total_ns;
        steady_ns[side] = sides[side].findings.steady_ns;
    }
    if (result == 0 && !diff->is_per_step)
        print_change(terminal, diff, STYLE_PLAIN, "Steady phase, busy or idle", METRIC_GPU_TIME, steady_ns);
    // A guard on the median step sees neither.
    if (result == 0 && diff->steps[DIFF_BEFORE].count && diff->steps[DIFF_AFTER].count &&
        (outside_ns[DIFF_BEFORE] || outside_ns[DIFF_AFTER]))
        print_change(terminal, diff, STYLE_PLAIN, "Between steps and in pauses, in all", METRIC_GPU_TIME,
                     outside_ns);
    if (result == 0)
        print_findings(terminal, sides);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        answer_free(&sides[side]);
    return result;
}

static void print_steps(const struct terminal *terminal, const struct diff *diff) {
    const struct steps *before = &diff->steps[DIFF_BEFORE];
    const struct steps *after = &diff->steps[DIFF_AFTER];
    if (!before->count || !after->count || (diff->has_patterns && !diff->is_per_step))
        return;
    print_change(terminal, diff, STYLE_BOLD, "A step", METRIC_GPU_TIME,
                 (int64_t[]){before->median_ns, after->median_ns});
    text_paragraph(terminal, STYLE_PLAIN, "%s steps before, %s after. The figures below are %s.",
                   text_of_count(before->count).text, text_of_count(after->count).text,
                   diff->is_per_step ? "the steady phase's, divided by its steps"
                                     : "totals; --per-step has them for one step");
    (void)fputc('\n', terminal->out);
}

void diff_text_print_estimates(const struct terminal *terminal, const struct diff *diff) {
    for (enum diff_side side = 0; side < DIFF_SIDES && diff_is_estimated(diff); side++)
        estimate_print(terminal, diff->coverages[side], diff_side_names[side]);
}

int diff_text_print(const struct terminal *terminal, const struct diff *diff, size_t top) {
    enum metric metric = diff->summary.metric;
    diff_text_print_estimates(terminal, diff);
    if (diff_is_estimated(diff))
        (void)fputc('\n', terminal->out);
    print_steps(terminal, diff);
    print_change(terminal, diff, STYLE_BOLD, metric_infos[metric].title, metric, diff->totals);
    int64_t margin = diff_margin(diff->margins);
    if (margin)
        text_paragraph(terminal, STYLE_PLAIN, "That change is %s the estimates' margin of %s.",
                       llabs(diff->totals[DIFF_AFTER] - diff->totals[DIFF_BEFORE]) > margin ? "beyond"
                                                                                            : "within",
                       text_of_value(diff->both, metric, margin).text);
    const int64_t *host_ns = diff->values[METRIC_HOST_TIME];
    bool explains = metric == METRIC_GPU_TIME && host_ns[DIFF_BEFORE] && host_ns[DIFF_AFTER];
    for (enum metric more = METRIC_HOST_TIME; more <= METRIC_IDLE && explains; more++)
        print_change(terminal, diff, STYLE_PLAIN, metric_infos[more].title, more, diff->values[more]);
    const int64_t *peaks = diff->values[METRIC_PEAK];
    if (explains && !diff->is_per_step && peaks[DIFF_BEFORE] && peaks[DIFF_AFTER] &&
        !missing_memory_is_unlike(diff->sides))
        print_change(terminal, diff, STYLE_PLAIN, "Memory at the peak", METRIC_PEAK, peaks);
    int result = explains && !diff->has_patterns ? print_whole_runs(terminal, diff) : 0;
    for (enum row_kind kind = 0; kind < ROW_KINDS && result == 0; kind++) {
        bool is_asked = summary_table_metric(&diff->summary, kind) == metric && kind != ROW_ALLOCATION &&
                        kind != ROW_MODULE && (metric < METRIC_PEAK || kind <= ROW_LAYER);
        if (is_asked || (explains && (kind == ROW_CALL_SITE || kind == ROW_GAP)))
            result = print_table(terminal, diff, kind, top);
    }
    return result;
}
