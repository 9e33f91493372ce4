#include "diff_text.h"

#include "report.h"

#include <errno.h>
#include <stdlib.h>

static const struct text_column columns[] = {
    {"change", 4}, {"", 3}, {"before", 2}, {"after", 2}, {"calls", 1}};

enum { COLUMNS = sizeof columns / sizeof *columns };

static struct number_text text_of_change(enum metric metric, const int64_t values[DIFF_SIDES]) {
    int64_t change = values[DIFF_AFTER] - values[DIFF_BEFORE];
    struct number_text number;
    (void)snprintf(number.text, sizeof number.text, "%s%.30s",
                   change > 0   ? "+"
                   : change < 0 ? "-"
                                : "",
                   text_of_value(metric, llabs(change)).text);
    return number;
}

static int print_table(const struct terminal *terminal, const struct diff *diff, enum row_kind kind,
                       size_t top) {
    const struct diff_rows *table = &diff->tables[kind];
    enum metric metric = diff->summary.metric;
    size_t shown = table->count < top ? table->count : top;
    if (!shown)
        return 0;
    struct text_row *rows = calloc(shown, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    for (size_t i = 0; i < shown; i++) {
        const int64_t *values = table->rows[i].values;
        rows[i] = (struct text_row){
            {text_of_change(metric, values), text_of_growth(values[DIFF_BEFORE], values[DIFF_AFTER]),
             text_of_value(metric, values[DIFF_BEFORE]), text_of_value(metric, values[DIFF_AFTER]),
             text_of_change(METRIC_COUNT, table->rows[i].calls)},
            table->rows[i].name};
    }
    bool has_calls = metric != METRIC_FOLDED && metric != METRIC_COUNT;
    text_table_print(terminal,
                     &(struct text_table){report_headings[kind], columns, COLUMNS - !has_calls, rows, shown});
    if (shown < table->count)
        text_paragraph(terminal, STYLE_DIM, "and %zu more that changed less", table->count - shown);
    free(rows);
    return 0;
}

int diff_text_print(const struct terminal *terminal, const struct diff *diff, size_t top) {
    enum metric metric = diff->summary.metric;
    text_paragraph(terminal, STYLE_BOLD, "%s: %s before, %s after: %s (%s)", metric_infos[metric].title,
                   text_of_value(metric, diff->totals[DIFF_BEFORE]).text,
                   text_of_value(metric, diff->totals[DIFF_AFTER]).text,
                   text_of_change(metric, diff->totals).text,
                   text_of_growth(diff->totals[DIFF_BEFORE], diff->totals[DIFF_AFTER]).text);
    int result = 0;
    for (enum row_kind kind = 0; kind < ROW_KINDS && result == 0; kind++)
        result = print_table(terminal, diff, kind, top);
    return result;
}
