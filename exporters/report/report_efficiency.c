// What the terminal's tables say of how well kernels use the GPU.
#include "base/rounding.h"
#include "exporters/report/estimate.h"
#include "exporters/report/report_parts.h"
#include "stackmerge/view/kernel_name.h"

#include <sys/param.h>

enum column { TFLOPS, OF_PEAK, DRAM, TENSOR, COLUMNS };

enum { WIDE = 120 };

#define NONE ((struct number_text){"-"})

// A causal mask's operations are counted, though they are never done.
static struct number_text share_text(double part_ns, int64_t ns) {
    return text_of_rough_share(MIN(rounded(part_ns), ns), ns);
}

static struct number_text estimate(struct number_text figure) {
    struct number_text marked = {"~"};
    TEXT_APPEND(marked.text, "%s", figure.text);
    return marked;
}

static struct number_text text_of_column(enum column column, const struct summary_row *row) {
    const double *of = row->efficiency.of;
    int64_t ns = row->values[METRIC_GPU_TIME];
    if (column == TFLOPS)
        return of[FLOPS] > 0 && ns ? text_of_tflops(of[FLOPS], (double)ns) : NONE;
    if (column == OF_PEAK) {
        struct number_text share = share_text(of[PEAK_NS], ns);
        TEXT_APPEND(share.text, "%s", efficiency_is_of_fp32(&row->efficiency) ? " fp32" : "");
        return of[FLOPS] > 0 && of[UNRATED_FLOPS] <= 0 && ns ? share : NONE;
    }
    if (!efficiency_is_mostly(&row->efficiency, MEASURED_NS, ns))
        return NONE;
    return estimate(column == DRAM ? text_of_rate(rounded(of[DRAM_BYTES]), rounded(of[MEASURED_NS]))
                                   : share_text(of[TENSOR_NS], rounded(of[MEASURED_NS])));
}

void report_print_table(const struct terminal *terminal, struct text_table table, enum row_kind kind,
                        const struct summary_row *ranked, struct text_row *rows) {
    static const struct text_column added[COLUMNS] = {
        {"TFLOP/s", 7}, {"of peak", 3}, {"DRAM", 6}, {"tensor", 3}};
    struct text_column columns[TEXT_TABLE_MAX_COLUMNS];
    memcpy(columns, table.columns, table.column_count * sizeof *columns);
    bool is_of_kernels = kind == ROW_LINE || kind == ROW_LAYER || kind == ROW_KERNEL || kind == ROW_SHAPE;
    bool has_margins = false;
    for (size_t i = 0; i < table.row_count; i++) {
        rows[i].numbers[table.column_count] =
            ranked[i].margin ? estimate_margin(ranked[i].margin, ranked[i].value) : NONE;
        has_margins = has_margins || ranked[i].margin;
    }
    if (has_margins)
        columns[table.column_count++] = (struct text_column){"margin", 7};
    for (enum column column = 0; column < COLUMNS && is_of_kernels; column++) {
        bool has_any = false;
        for (size_t i = 0; i < table.row_count; i++) {
            rows[i].numbers[table.column_count] = text_of_column(column, &ranked[i]);
            has_any = has_any || strcmp(rows[i].numbers[table.column_count].text, NONE.text) != 0;
        }
        // What follows a line's or a module's name matters more.
        bool has_room = (kind != ROW_LINE && kind != ROW_LAYER) || terminal->width >= WIDE ||
                        column == TFLOPS || column == DRAM;
        if (has_any && has_room)
            columns[table.column_count++] = added[column];
    }
    table.columns = columns;
    table.rows = rows;
    table.shorten = kind == ROW_KERNEL ? kernel_name_fit : NULL;
    text_table_print(terminal, &table);
}

void report_print_flags(const struct terminal *terminal, const struct summary_part *part, size_t top,
                        int64_t least_ns) {
    const struct summary_rows *kernels = &part->tables[ROW_KERNEL];
    for (const struct summary_row *row = kernels->rows; row < kernels->rows + MIN(top, kernels->count);
         row++) {
        int64_t ns = row->values[METRIC_GPU_TIME];
        bool is_small = efficiency_is_mostly(&row->efficiency, UNDERFILLED_NS, ns);
        bool spills = efficiency_is_mostly(&row->efficiency, LOCAL_MEMORY_NS, ns);
        if (ns >= least_ns && (is_small || spills))
            text_paragraph(terminal, STYLE_PLAIN, "%s %s%s%s.", row->name,
                           is_small ? "has too few blocks to fill the GPU" : "",
                           is_small && spills ? ", and " : "",
                           spills ? "spills registers or arrays to local memory" : "");
    }
}

void report_print_counters_note(const struct terminal *terminal, const struct efficiency *efficiency,
                                int64_t gpu_ns) {
    if (efficiency->of[MEASURED_NS] > 0)
        text_paragraph(terminal, STYLE_PLAIN,
                       "Figures with ~ are estimates from hardware counters, for %s of the GPU time.",
                       share_text(efficiency->of[MEASURED_NS], gpu_ns).text);
}
