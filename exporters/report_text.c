#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED_GPUS = 16, MAX_LISTED_PROCESSES = 4 };

enum table_kind { TABLE_LINES, TABLE_KERNELS, TABLE_COPIES, TABLE_LEAVES };

static const struct text_column timed_columns[] = {{"share", 7}, {"total", 6}, {"calls", 5}, {"mean", 2},
                                                   {"min", 0},   {"max", 1},   {"bytes", 4}, {"rate", 3}};

static const struct {
    const char *heading;
    size_t columns;
} layouts[] = {[TABLE_LINES] = {"your code", 3},
               [TABLE_KERNELS] = {"kernel", 6},
               [TABLE_COPIES] = {"copy", 8},
               [TABLE_LEAVES] = {"innermost frame", 2}};

static const char *plural(int64_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}

static struct text_row format_row(const struct summary_row *row, const struct summary *summary) {
    return (struct text_row){.name = row->name,
                             .numbers = {text_of_share(row->value, summary->total),
                                         summary->metric == METRIC_FOLDED ? text_of_count(row->value)
                                                                          : text_of_duration(row->value),
                                         text_of_count(row->calls),
                                         text_of_duration(row->calls ? row->value / row->calls : 0),
                                         text_of_duration(row->min_ns), text_of_duration(row->max_ns),
                                         text_of_bytes(row->bytes), text_of_rate(row->bytes, row->value)}};
}

static int print_rows(const struct terminal *terminal, const struct summary *summary, enum table_kind kind,
                      const struct summary_rows *ranked, size_t top) {
    size_t shown = ranked->count < top ? ranked->count : top;
    if (!shown)
        return 0;
    struct text_row *rows = calloc(shown, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    int64_t rest = 0;
    for (size_t i = 0; i < ranked->count; i++) {
        if (i < shown)
            rows[i] = format_row(&ranked->rows[i], summary);
        else
            rest += ranked->rows[i].value;
    }
    text_table_print(terminal, &(struct text_table){layouts[kind].heading, timed_columns,
                                                    layouts[kind].columns, rows, shown});
    if (shown < ranked->count)
        text_paragraph(terminal, STYLE_DIM, "and %zu more, with %s", ranked->count - shown,
                       text_of_share(rest, summary->total).text);
    free(rows);
    return 0;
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

static void print_totals(const struct terminal *terminal, const struct summary *summary) {
    const struct summary_totals *totals = &summary->totals;
    for (size_t i = 0; i < summary->gpu_count && i < MAX_LISTED_GPUS; i++)
        print_gpu(terminal, &summary->gpus[i], summary);
    if (summary->gpu_count > MAX_LISTED_GPUS)
        text_paragraph(terminal, STYLE_DIM, "and %zu more; --json lists them all",
                       summary->gpu_count - MAX_LISTED_GPUS);
    text_paragraph(terminal, STYLE_PLAIN, "%s of GPU time in %s %s, %s %s (%s) and %s %s",
                   text_of_duration(summary->total).text, text_of_count(totals->kernels).text,
                   plural(totals->kernels, "kernel", "kernels"), text_of_count(totals->copies).text,
                   plural(totals->copies, "copy", "copies"), text_of_bytes(totals->copy_bytes).text,
                   text_of_count(totals->memsets).text, plural(totals->memsets, "memset", "memsets"));
}

// Prints the empty line above the first warning.
static void begin_warning(const struct terminal *terminal, bool *separate) {
    if (*separate)
        (void)fputc('\n', terminal->out);
    *separate = false;
}

static void print_loss(const struct terminal *terminal, int64_t count, const char *meaning, bool *separate) {
    if (!count)
        return;
    begin_warning(terminal, separate);
    text_paragraph(terminal, STYLE_WARNING, "Warning: %s %s %s.", text_of_count(count).text,
                   plural(count, "operation was", "operations were"), meaning);
}

static void print_losses(const struct terminal *terminal, const struct profile *profile,
                         const struct summary *summary, bool separate) {
    for (enum loss loss = 0; loss < LOSSES; loss++)
        print_loss(terminal, profile_loss(profile, loss), loss_infos[loss].meaning, &separate);
    print_loss(terminal, summary->totals.unattributed,
               "counted under " MARKER_UNATTRIBUTED ", for want of a stack", &separate);
    print_loss(terminal, summary->totals.other, "counted under " MARKER_OTHER ", because a table was full",
               &separate);
    size_t unfinished = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const struct process *process = profile_process(profile, id);
        if (process->complete || ++unfinished > MAX_LISTED_PROCESSES)
            continue;
        begin_warning(terminal, &separate);
        text_paragraph(terminal, STYLE_WARNING,
                       "Warning: pid %" PRId64
                       " on %s made no last save; work after its first %s may be missing.",
                       process->pid, process->host, text_of_duration(process->recorded_ns).text);
    }
    if (unfinished > MAX_LISTED_PROCESSES)
        text_paragraph(terminal, STYLE_WARNING, "Warning: %zu more made no last save.",
                       unfinished - MAX_LISTED_PROCESSES);
    if (unfinished)
        text_paragraph(terminal, STYLE_PLAIN,
                       "Such a process still runs, was killed, lost CUPTI, or ended by _exit, as the "
                       "children that multiprocessing forks do.");
}

void report_print_losses(const struct terminal *terminal, const struct profile *profile,
                         const struct summary *summary) {
    print_losses(terminal, profile, summary, false);
}

int report_print(const struct terminal *terminal, const struct profile *profile,
                 const struct summary *summary, size_t top) {
    if (summary->metric == METRIC_FOLDED)
        text_paragraph(terminal, STYLE_BOLD, "Folded stacks: %s in all, of unknown unit",
                       text_of_count(summary->total).text);
    else
        print_totals(terminal, summary);
    const struct summary_rows *tables[] = {[TABLE_LINES] = &summary->lines,
                                           [TABLE_KERNELS] = &summary->kernels,
                                           [TABLE_COPIES] = &summary->copies,
                                           [TABLE_LEAVES] = &summary->leaves};
    int result = 0;
    for (enum table_kind kind = TABLE_LINES; kind <= TABLE_LEAVES && result == 0; kind++)
        result = print_rows(terminal, summary, kind, tables[kind], top);
    print_losses(terminal, profile, summary, true);
    return result;
}
