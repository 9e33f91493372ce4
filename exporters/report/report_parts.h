// What report_write is made of. Functions that return int return 0 or -ENOMEM.
#pragma once

#include "base/json/writer.h"
#include "exporters/report/answer_text.h"
#include "exporters/report/report.h"
#include "exporters/report/source_text.h"
#include "stackmerge/analysis/summary.h"

struct report {
    const struct report_request *request;
    struct answer answer;
    struct answer_text text;
    const struct profile *profile; // the phase that the tables are of
    struct summary summary;        // of that
    const struct tasks *tasks;     // too
    bool is_steady;
    struct source_text *source;
};

int report_write_json(FILE *out, const struct report *report);
// Its file, line and text, as far as they are known. `frame` may be NULL.
void report_write_place(struct json_writer *json, const struct report *report, const struct frame *frame);
void report_write_peak(struct json_writer *json, const struct report *report);
int report_print_peak(const struct terminal *terminal, const struct report *report, size_t top);
int report_print_brief(const struct terminal *terminal, const struct report *report);
int report_print_tables(const struct terminal *terminal, const struct report *report);
void report_print_histograms(const struct terminal *terminal, const struct report *report);

void report_suggest_own(const struct terminal *terminal, const struct report *report);
// The steps, what was set aside, and the findings, of which the first `explained` with evidence and advice.
void report_print_answer(const struct terminal *terminal, const struct report *report, size_t explained);
// What follows a row's name: a line's source text, or what a layer is. May be NULL.
const char *report_row_note(const struct report *report, enum row_kind kind, const struct summary_row *row);
// Whether the table has a column for the backward pass, and its text.
bool report_shows_backward(const struct summary_part *part, enum row_kind kind);
struct number_text report_backward_share(const struct summary_row *row);
// The first `top` lines that hand data to other GPUs.
int report_print_collectives(const struct terminal *terminal, const struct report *report,
                             const struct summary_part *part, size_t top);
// The first `top` tasks, or peers of transfers.
int report_print_tasks(const struct terminal *terminal, const struct report *report, size_t top, bool peers);
void report_print_totals(const struct terminal *terminal, const struct report *report,
                         const struct summary_part *part);

// Prints the table with `rows`, which stand for the first of `ranked`, and adds the columns of efficiency
// that any of them has a figure for.
void report_print_table(const struct terminal *terminal, struct text_table table, enum row_kind kind,
                        const struct summary_row *ranked, struct text_row *rows);
// A sentence for each of the first `top` kernels that takes so long, and is too small or spills.
void report_print_flags(const struct terminal *terminal, const struct summary_part *part, size_t top,
                        int64_t least_ns);
void report_print_counters_note(const struct terminal *terminal, const struct efficiency *efficiency,
                                int64_t gpu_ns);
