#include "call_tree.h"
#include "losses.h"
#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED_GPUS = 16 };

static const struct text_column timed_columns[] = {{"share", 7}, {"total", 6}, {"calls", 5}, {"mean", 2},
                                                   {"min", 0},   {"max", 1},   {"bytes", 4}, {"rate", 3}};

const char *const report_headings[ROW_KINDS] = {"your code", "kernel", "copy", "innermost frame"};
static const size_t column_counts[ROW_KINDS] = {
    [ROW_LINE] = 3, [ROW_KERNEL] = 6, [ROW_COPY] = 8, [ROW_LEAF] = 2};

static const char *plural(int64_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}

static struct text_row format_row(const struct summary_row *row, enum metric metric, int64_t total) {
    return (struct text_row){.name = row->name,
                             .numbers = {text_of_share(row->value, total), text_of_value(metric, row->value),
                                         text_of_count(row->calls),
                                         text_of_duration(row->calls ? row->value / row->calls : 0),
                                         text_of_duration(row->min_ns), text_of_duration(row->max_ns),
                                         text_of_bytes(row->bytes), text_of_rate(row->bytes, row->value)}};
}

struct printer {
    const struct terminal *terminal;
    enum metric metric;
    size_t top;
};

static int print_rows(const struct printer *printer, const char *heading, size_t columns,
                      const struct summary_rows *ranked, int64_t total) {
    size_t shown = ranked->count < printer->top ? ranked->count : printer->top;
    if (!shown)
        return 0;
    struct text_row *rows = calloc(shown, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    int64_t rest = 0;
    for (size_t i = 0; i < ranked->count; i++) {
        if (i < shown)
            rows[i] = format_row(&ranked->rows[i], printer->metric, total);
        else
            rest += ranked->rows[i].value;
    }
    text_table_print(printer->terminal, &(struct text_table){heading, timed_columns, columns, rows, shown});
    if (shown < ranked->count)
        text_paragraph(printer->terminal, STYLE_DIM, "and %zu more, with %s", ranked->count - shown,
                       text_of_share(rest, total).text);
    free(rows);
    return 0;
}

static int print_tables(const struct printer *printer, const struct summary_part *part) {
    int result = 0;
    for (enum row_kind kind = 0; kind < ROW_KINDS && result == 0; kind++)
        result =
            print_rows(printer, report_headings[kind], column_counts[kind], &part->tables[kind], part->total);
    return result;
}

static void print_gpu(const struct terminal *terminal, const struct summary_gpu *gpu,
                      const struct summary *summary) {
    const struct process *process = gpu->process;
    char who[256] = "";
    if (process && summary->gpu_count > 1)
        (void)snprintf(who, sizeof who, " (%.12s, pid %" PRId64 " on %s)", gpu->uuid, process->pid,
                       process->host);
    int64_t recorded = process && process->recorded_ns > gpu->busy_ns ? process->recorded_ns : gpu->busy_ns;
    int64_t span = gpu->span_ns > gpu->busy_ns ? gpu->span_ns : gpu->busy_ns;
    text_paragraph(terminal, STYLE_BOLD, "%s%s: busy %s of %s (%s from first to last operation)", gpu->name,
                   who, text_of_share(gpu->busy_ns, recorded).text, text_of_duration(recorded).text,
                   text_of_share(gpu->busy_ns, span).text);
}

static void print_totals(const struct terminal *terminal, const struct summary_part *part) {
    const struct summary_totals *totals = &part->totals;
    text_paragraph(terminal, STYLE_PLAIN, "%s of GPU time in %s %s, %s %s (%s) and %s %s",
                   text_of_duration(part->total).text, text_of_count(totals->kernels).text,
                   plural(totals->kernels, "kernel", "kernels"), text_of_count(totals->copies).text,
                   plural(totals->copies, "copy", "copies"), text_of_bytes(totals->copy_bytes).text,
                   text_of_count(totals->memsets).text, plural(totals->memsets, "memset", "memsets"));
}

static int print_groups(const struct printer *printer, const struct summary *summary) {
    struct summary_rows groups = {calloc(summary->group_count + 1, sizeof *groups.rows),
                                  summary->group_count};
    if (!groups.rows)
        return -ENOMEM;
    for (size_t i = 0; i < groups.count; i++) {
        const struct summary_part *part = &summary->groups[i];
        groups.rows[i] = (struct summary_row){part->label_value ? part->label_value : "[none]",
                                              .value = part->total, .calls = part->calls};
    }
    int result =
        print_rows(printer, summary->group_key, column_counts[ROW_LINE], &groups, summary->whole.total);
    free(groups.rows);
    for (size_t i = 0; i < groups.count && i < printer->top && result == 0; i++) {
        char *name = call_tree_group_name(summary->group_key, summary->groups[i].label_value);
        if (!name)
            return -ENOMEM;
        (void)fputc('\n', printer->terminal->out);
        text_paragraph(printer->terminal, STYLE_BOLD, "== %s ==", name);
        free(name);
        print_totals(printer->terminal, &summary->groups[i]);
        result = print_tables(printer, &summary->groups[i]);
    }
    return result;
}

int report_print(const struct terminal *terminal, const struct profile *profile,
                 const struct summary *summary, size_t top) {
    for (size_t i = 0; i < summary->gpu_count && i < MAX_LISTED_GPUS; i++)
        print_gpu(terminal, &summary->gpus[i], summary);
    if (summary->gpu_count > MAX_LISTED_GPUS)
        text_paragraph(terminal, STYLE_DIM, "and %zu more; --json lists them all",
                       summary->gpu_count - MAX_LISTED_GPUS);
    if (summary->metric == METRIC_FOLDED)
        text_paragraph(terminal, STYLE_BOLD, "Folded stacks: %s in all, of unknown unit",
                       text_of_count(summary->whole.total).text);
    else
        print_totals(terminal, &summary->whole);
    struct printer printer = {terminal, summary->metric, top};
    int result =
        summary->group_key ? print_groups(&printer, summary) : print_tables(&printer, &summary->whole);
    losses_print(terminal, profile, NULL, true);
    return result;
}
