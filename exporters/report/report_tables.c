// Every table of a summary, for a person.
#include "exporters/report/estimate.h"
#include "exporters/report/histogram_text.h"
#include "exporters/report/losses.h"
#include "exporters/report/report_gpus.h"
#include "exporters/report/report_parts.h"
#include "exporters/report/report_ranks.h"
#include "exporters/report/value_text.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/view/call_tree.h"

#include <errno.h>
#include <stdlib.h>

static const struct text_column timed_columns[] = {{"share", 9}, {"total", 8}, {"calls", 5}, {"mean", 2},
                                                   {"min", 0},   {"max", 1},   {"bytes", 4}, {"rate", 3}};
static const struct text_column gap_columns[] = {{"share", 3}, {"total", 2}, {"gaps", 0}, {"mean", 1}};
static const struct text_column memory_columns[] = {
    {"share", 0}, {"allocated", 3}, {"calls", 1}, {"held", 2}};
static const struct text_column range_columns[] = {
    {"GPU inside", 5}, {"total", 6}, {"count", 4}, {"mean", 3}, {"min", 0}, {"max", 1}, {"deviation", 2}};

static const struct text_column backward_columns[] = {
    {"share", 9}, {"total", 8}, {"calls", 0}, {"backward", 2}};
static const struct text_column collective_columns[] = {
    {"share", 1}, {"total", 3}, {"kernels", 0}, {"bytes", 4}, {"bus rate", 2}};

static const struct layout {
    const struct text_column *columns;
    size_t count;
} layouts[ROW_KINDS] = {[ROW_LINE] = {timed_columns, 3},      [ROW_KERNEL] = {timed_columns, 6},
                        [ROW_COPY] = {timed_columns, 8},      [ROW_LEAF] = {timed_columns, 2},
                        [ROW_CALL_SITE] = {timed_columns, 4}, [ROW_CALL] = {timed_columns, 6},
                        [ROW_GAP] = {gap_columns, 4},         [ROW_ALLOCATION] = {memory_columns, 4},
                        [ROW_RANGE] = {range_columns, 7},     [ROW_LAYER] = {timed_columns, 3},
                        [ROW_SHAPE] = {timed_columns, 2},     [ROW_COLLECTIVE] = {collective_columns, 5}};

static const char *plural(int64_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}

const char *report_row_note(const struct report *report, enum row_kind kind, const struct summary_row *row) {
    if (kind == ROW_LAYER)
        return rows_at(&report->summary.rows, row->id)->note;
    return kind == ROW_RANGE ? NULL : source_text_of(report->source, row->frame);
}

bool report_shows_backward(const struct summary_part *part, enum row_kind kind) {
    return part->totals.backward_ns && (kind == ROW_LINE || kind == ROW_LAYER);
}

struct number_text report_backward_share(const struct summary_row *row) {
    return row->backward_ns ? text_of_rough_share(row->backward_ns, row->values[METRIC_GPU_TIME])
                            : (struct number_text){"-"};
}

static struct text_row format_row(const struct profile *profile, const struct summary_row *row,
                                  enum row_kind kind, enum metric metric, int64_t total) {
    int64_t bytes = row->values[METRIC_BYTES];
    struct text_row text = {
        .name = row->name,
        .numbers = {text_of_share(row->value, total), text_of_value(profile, metric, row->value),
                    text_of_count(row->calls),
                    row->calls ? text_of_duration(row->value / row->calls) : (struct number_text){"-"},
                    text_of_duration(row->durations.min), text_of_duration(row->durations.max),
                    text_of_bytes(bytes), text_of_rate(bytes, row->value)}};
    if (kind == ROW_ALLOCATION)
        text.numbers[3] = text_of_bytes(row->values[METRIC_LIVE] > 0 ? row->values[METRIC_LIVE] : 0);
    if (kind == ROW_LINE || kind == ROW_LAYER)
        text.numbers[3] = report_backward_share(row);
    if (kind == ROW_COLLECTIVE) {
        bool has_rate = row->value && row->values[METRIC_BUS_BYTES] && !row->lacks_bus_bytes;
        text.numbers[3] = text_of_bytes(row->values[METRIC_MESSAGE_BYTES]);
        text.numbers[4] =
            has_rate ? text_of_rate(row->values[METRIC_BUS_BYTES], row->value) : (struct number_text){"-"};
    }
    if (kind == ROW_RANGE) {
        text.numbers[0] = text_of_duration(row->values[METRIC_GPU_TIME]);
        text.numbers[6] = text_of_duration(durations_deviation(&row->durations, row->value));
    }
    return text;
}

struct printer {
    const struct terminal *terminal;
    const struct profile *profile;
    const struct summary *summary;
    const struct report *report;
    size_t top;
};

static int print_rows(const struct printer *printer, const char *heading, enum row_kind kind,
                      const struct summary_rows *ranked, const struct summary_part *part) {
    size_t top = printer->top;
    size_t shown = ranked->count < top ? ranked->count : top;
    if (!shown)
        return 0;
    struct text_row *rows = calloc(shown, sizeof *rows);
    char (*notes)[256] = calloc(shown, sizeof *notes);
    if (!rows || !notes) {
        free(rows);
        free(notes);
        return -ENOMEM;
    }
    enum metric metric = summary_table_metric(printer->summary, kind);
    int64_t rest = 0;
    for (size_t i = 0; i < ranked->count; i++) {
        if (i >= shown) {
            rest += ranked->rows[i].value;
            continue;
        }
        rows[i] = format_row(printer->profile, &ranked->rows[i], kind, metric, part->values[metric]);
        const char *source = report_row_note(printer->report, kind, &ranked->rows[i]);
        TEXT_APPEND(notes[i], "%s", source ? source : "");
        rows[i].note = notes[i];
    }
    struct layout layout =
        report_shows_backward(part, kind) ? (struct layout){backward_columns, 4} : layouts[kind];
    report_print_table(printer->terminal,
                       (struct text_table){heading, layout.columns, layout.count, .row_count = shown}, kind,
                       ranked->rows, rows);
    if (shown < ranked->count)
        text_paragraph(printer->terminal, STYLE_DIM, "and %zu more%s%s", ranked->count - shown,
                       kind == ROW_RANGE ? "" : ", with ",
                       kind == ROW_RANGE ? "" : text_of_share(rest, part->values[metric]).text);
    if (kind == ROW_KERNEL)
        report_print_flags(printer->terminal, part, shown, part->total / 100);
    free(rows);
    free(notes);
    return 0;
}

static int print_tables(const struct printer *printer, const struct summary_part *part) {
    int result = 0;
    for (enum row_kind kind = 0; kind < ROW_MODULE && result == 0; kind++)
        result = print_rows(printer, row_kind_infos[kind].heading, kind, &part->tables[kind], part);
    return result;
}

int report_print_collectives(const struct terminal *terminal, const struct report *report,
                             const struct summary_part *part, size_t top) {
    struct summary_rows rows = part->tables[ROW_COLLECTIVE];
    rows.count = rows.count < top ? rows.count : top;
    return print_rows(&(struct printer){terminal, report->profile, &report->summary, report, top},
                      row_kind_infos[ROW_COLLECTIVE].heading, ROW_COLLECTIVE, &rows, part);
}

static void print_moved(const struct terminal *terminal, const char *what, struct work_tally moved) {
    if (moved.count)
        text_paragraph(terminal, STYLE_PLAIN, "Of that, %s moved %s in %s, at %s", what,
                       text_of_bytes(moved.bytes).text, text_of_duration(moved.ns).text,
                       text_of_rate(moved.bytes, moved.ns).text);
}

void report_print_totals(const struct terminal *terminal, const struct report *report,
                         const struct summary_part *part) {
    const struct summary_totals *totals = &part->totals;
    struct number_text time = text_of_duration(part->total);
    if (part->margins[METRIC_GPU_TIME])
        TEXT_APPEND(time.text, " (%s)", estimate_margin(part->margins[METRIC_GPU_TIME], part->total).text);
    text_paragraph(terminal, STYLE_PLAIN, "%s of GPU time in %s %s, %s %s (%s) and %s %s", time.text,
                   text_of_count(totals->kernels.count).text,
                   plural(totals->kernels.count, "kernel", "kernels"),
                   text_of_count(totals->copies.count).text, plural(totals->copies.count, "copy", "copies"),
                   text_of_bytes(totals->copies.bytes).text, text_of_count(totals->memsets.count).text,
                   plural(totals->memsets.count, "memset", "memsets"));
    print_moved(terminal, MARKER_MIGRATION, totals->migrations);
    print_moved(terminal, MARKER_SPILL, totals->spills);
    print_moved(terminal, MARKER_TRANSFER, totals->transfers);
    report_print_counters_note(terminal, &part->efficiency, part->total);
    if (totals->calls.count && report->request->form != REPORT_BRIEF)
        text_paragraph(terminal, STYLE_PLAIN, "%s of host time in %s %s %s, and %s of idle time",
                       text_of_duration(totals->calls.ns).text, text_of_count(totals->calls.count).text,
                       profile_has_mpi_calls(report->profile) ? "CUDA and MPI" : "CUDA",
                       plural(totals->calls.count, "call", "calls"), text_of_duration(totals->idle_ns).text);
}

static int print_groups(const struct printer *printer, const struct summary *summary) {
    struct summary_rows groups = {calloc(summary->group_count + 1, sizeof *groups.rows),
                                  summary->group_count};
    if (!groups.rows)
        return -ENOMEM;
    for (size_t i = 0; i < groups.count; i++) {
        const struct summary_part *part = &summary->groups[i];
        groups.rows[i] = (struct summary_row){
            part->label_value ? part->label_value : "[none]",
            .value = part->total,
            .margin = summary->metric < DENSE_METRICS ? part->margins[summary->metric] : 0,
            .calls = part->calls,
            .backward_ns = part->totals.backward_ns,
            .values[METRIC_GPU_TIME] = part->values[METRIC_GPU_TIME],
            .efficiency = part->efficiency};
    }
    int result = print_rows(printer, summary->group_key, ROW_LINE, &groups, &summary->whole);
    free(groups.rows);
    for (size_t i = 0; i < groups.count && i < printer->top && result == 0; i++) {
        char *name = call_tree_group_name(summary->group_key, summary->groups[i].label_value);
        if (!name)
            return -ENOMEM;
        (void)fputc('\n', printer->terminal->out);
        text_paragraph(printer->terminal, STYLE_BOLD, "== %s ==", name);
        free(name);
        report_print_totals(printer->terminal, printer->report, &summary->groups[i]);
        result = print_tables(printer, &summary->groups[i]);
    }
    return result;
}

int report_print_tables(const struct terminal *terminal, const struct report *report) {
    enum { MOST_GPUS = 16, BRIEF_TOP = 10 };
    const struct summary *summary = &report->summary;
    size_t top = report->request->form == REPORT_BRIEF ? BRIEF_TOP : report->request->top;
    report_print_answer(terminal, report, MAX_FINDINGS);
    if (report_ranks_print(terminal, &report->answer, top) < 0)
        return -ENOMEM;
    report_gpus_print(terminal, report, MOST_GPUS);
    if (*report->text.memory)
        text_paragraph(terminal, STYLE_PLAIN, "%s", report->text.memory);
    if (summary->metric == METRIC_FOLDED)
        text_paragraph(terminal, STYLE_BOLD, "Folded stacks: %s in all, of unknown unit",
                       text_of_value(report->profile, METRIC_FOLDED, summary->whole.total).text);
    else
        report_print_totals(terminal, report, &summary->whole);
    struct printer printer = {terminal, report->profile, summary, report, top};
    int result = summary->group_key ? print_groups(&printer, summary)
                                    : report_print_tasks(terminal, report, top, false);
    if (result == 0 && !summary->group_key)
        result = print_tables(&printer, &summary->whole);
    if (result == 0)
        result = report_print_peak(terminal, report, top);
    if (result == 0)
        result = report_print_tasks(terminal, report, top, true);
    report_gpus_print_exposure(terminal, summary, top);
    losses_print(terminal, report->answer.rows.profile, NULL, true);
    return result;
}

void report_print_histograms(const struct terminal *terminal, const struct report *report) {
    static const enum row_kind kinds[] = {ROW_KERNEL, ROW_COPY, ROW_CALL, ROW_RANGE};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        const struct summary_rows *table = &report->summary.whole.tables[kinds[k]];
        for (size_t i = 0; i < table->count && i < report->request->top; i++) {
            char title[512];
            (void)snprintf(title, sizeof title, "%s%s",
                           kinds[k] == ROW_CALL    ? ""
                           : kinds[k] == ROW_RANGE ? RANGE_PREFIX
                                                   : GPU_PREFIX,
                           table->rows[i].name);
            histogram_print(terminal, title, &table->rows[i].durations);
        }
    }
}
