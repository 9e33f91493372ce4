// The first screen: the answer, and as many of the top rows as there is room for.
#include "base/memory_stream.h"
#include "exporters/report/estimate.h"
#include "exporters/report/losses.h"
#include "exporters/report/report_gpus.h"
#include "exporters/report/report_parts.h"
#include "exporters/report/report_ranks.h"
#include "stackmerge/rules/frame_role.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_ROWS = 6, FEWEST_ROWS = 3, MOST_GPUS = 4 };

struct room {
    size_t rows, explained;
    bool has_memory;
};

static void print_finding(const struct terminal *terminal, const struct report *report, size_t index,
                          bool explains) {
    const struct findings *findings = &report->answer.findings;
    const struct finding *finding = &findings->all[index];
    text_paragraph(terminal, STYLE_WARNING, "%zu. %s: %s (%s)", index + 1, finding->title,
                   finding_stake(finding, findings).text, finding_share(finding, findings).text);
    text_print_place(terminal, finding->name, source_text_of(report->source, finding->frame));
    if (explains) {
        text_paragraph(terminal, STYLE_INDENTED, "%s", finding->evidence);
        text_paragraph(terminal, STYLE_INDENTED, "%s", finding->advice);
    }
}

void report_print_answer(const struct terminal *terminal, const struct report *report, size_t explained) {
    const struct answer_text *text = &report->text;
    bool is_estimated = estimate_print(terminal, report->summary.coverage, NULL);
    if (estimate_print_overhead(terminal, report->profile) || is_estimated)
        (void)fputc('\n', terminal->out);
    if (*text->steps)
        text_paragraph(terminal, STYLE_BOLD, "%s%s%s", text->job, *text->job ? ": " : "", text->steps);
    if (*text->products)
        text_paragraph(terminal, STYLE_PLAIN, "%s", text->products);
    if (*text->running)
        text_paragraph(terminal, STYLE_PLAIN, "%s", text->running);
    if (*text->set_aside)
        text_paragraph(terminal, STYLE_PLAIN, "%s%s", text->set_aside,
                       report->is_steady ? "" : " The tables include it.");
    if (*text->steps || *text->set_aside || *text->products || *text->running)
        (void)fputc('\n', terminal->out);
    for (size_t i = 0; i < report->answer.findings.count; i++)
        print_finding(terminal, report, i, i < explained);
    if (*text->no_findings)
        text_paragraph(terminal, STYLE_PLAIN, "%s", text->no_findings);
    if (report->answer.findings.count || *text->no_findings)
        (void)fputc('\n', terminal->out);
}

static void print_rows(const struct terminal *terminal, const struct report *report, enum row_kind kind,
                       size_t most) {
    const struct summary_part *whole = &report->summary.whole;
    const struct summary_rows *table = &whole->tables[kind];
    int64_t steps = report->is_steady ? report->answer.steps.all_count : 0;
    bool has_backward = report_shows_backward(whole, kind);
    const struct text_column columns[] = {{"share", 9},
                                          {steps ? "a step" : "total", 8},
                                          {has_backward ? "backward" : "calls", has_backward ? 4 : 0}};
    struct text_row rows[MOST_ROWS];
    char notes[MOST_ROWS][256];
    int64_t total = whole->values[summary_table_metric(&report->summary, kind)];
    size_t shown = 0;
    for (; shown < MIN(table->count, most); shown++) {
        const struct summary_row *row = &table->rows[shown];
        if (row->value < total / (kind == ROW_COPY ? 20 : 200) && (shown || kind == ROW_COPY))
            break;
        const char *source =
            kind == ROW_LINE || kind == ROW_LAYER ? report_row_note(report, kind, row) : NULL;
        (void)snprintf(notes[shown], sizeof *notes, "%s", source ? source : "");
        rows[shown] =
            (struct text_row){{text_of_share(row->value, total), text_of_duration(row->value / MAX(steps, 1)),
                               has_backward ? report_backward_share(row) : text_of_count(row->calls)},
                              row->name,
                              notes[shown]};
    }
    if (shown)
        report_print_table(terminal,
                           (struct text_table){row_kind_infos[kind].heading, columns,
                                               steps && !has_backward ? 2 : 3, .row_count = shown},
                           kind, table->rows, rows);
}

static int print_within(const struct terminal *terminal, const struct report *report, struct room room) {
    report_print_answer(terminal, report, room.explained);
    bool has_tasks = report->tasks->lead;
    // Workers take whatever tasks there are, so it is no news that they are even.
    bool compares =
        !has_tasks || !report->answer.ranks.count || strcmp(report->answer.ranks.key, WORKER_KEY) != 0;
    for (size_t i = 0; i < report->answer.ranks.count; i++)
        compares = compares || report->answer.ranks.jobs[i].stragglers;
    size_t ranks = room.rows > FEWEST_ROWS && !has_tasks ? room.rows - 1 : 0;
    int result = compares ? report_ranks_print(terminal, &report->answer, ranks) : 0;
    bool says_busy = report->is_steady && report->text.says_busy;
    report_gpus_print(terminal, report, says_busy ? 0 : MAX(MIN(room.rows, MOST_GPUS), 1));
    if (room.has_memory && *report->text.memory)
        text_paragraph(terminal, STYLE_PLAIN, "%s", report->text.memory);
    report_print_totals(terminal, report, &report->summary.whole);
    if (has_tasks && result == 0)
        result = report_print_tasks(terminal, report, room.rows + 2, false);
    print_rows(terminal, report, ROW_LAYER, room.rows);
    print_rows(terminal, report, ROW_LINE, room.rows);
    report_suggest_own(terminal, report);
    print_rows(terminal, report, ROW_KERNEL, room.rows);
    report_print_flags(terminal, &report->summary.whole, room.rows ? MOST_ROWS : 0,
                       report->summary.whole.total / 20);
    print_rows(terminal, report, ROW_COPY, has_tasks ? 0 : room.rows / 2);
    if (result == 0)
        result = report_print_collectives(terminal, report, &report->summary.whole, room.rows / 2);
    if (profile_has_mpi_calls(report->profile))
        print_rows(terminal, report, ROW_CALL_SITE, room.rows);
    if (report->request->more && report->summary.whole.calls) {
        (void)fputc('\n', terminal->out);
        text_paragraph(terminal, STYLE_DIM, "%s", report->request->more);
    }
    losses_print(terminal, report->answer.rows.profile, NULL, true);
    return result;
}

// Rows give way first, then the lesser findings' words, then memory. Warnings never do.
static bool shrink(struct room *room) {
    if (room->explained > 1 && room->rows <= FEWEST_ROWS)
        room->explained--;
    else if (room->has_memory && room->rows <= FEWEST_ROWS)
        room->has_memory = false;
    else if (room->rows)
        room->rows--;
    else
        return false;
    return true;
}

int report_print_brief(const struct terminal *terminal, const struct report *report) {
    for (struct room room = {MOST_ROWS, MAX_FINDINGS, true};;) {
        struct memory_stream text;
        int result = memory_stream_begin(&text);
        if (result == 0)
            result =
                print_within(&(struct terminal){text.out, terminal->width, terminal->colour}, report, room);
        if ((result = memory_stream_finish(&text, result)) < 0)
            return result;
        size_t lines = 0;
        for (size_t i = 0; i < text.size; i++)
            lines += text.data[i] == '\n';
        bool is_final = lines <= report->request->top || !shrink(&room);
        if (is_final)
            (void)fwrite(text.data, 1, text.size, terminal->out);
        free(text.data);
        if (is_final)
            return 0;
    }
}
