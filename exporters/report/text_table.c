#include "exporters/report/text_table.h"

#include <stdarg.h>
#include <string.h>

enum { GAP = 2, WANTED_NAME_WIDTH = 30, HANGING_INDENT = 2 };

void text_set_style(const struct terminal *terminal, enum text_style style) {
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0", [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_WARNING] = "33"};
    if (terminal->colour)
        (void)fprintf(terminal->out, "\033[%sm", codes[style]);
}

// Sets each column's width, 0 for those that must go, and returns the width left for the name.
static size_t lay_out(const struct text_table *table, size_t room, size_t *widths) {
    size_t used = 0;
    for (size_t c = 0; c < table->column_count; c++) {
        widths[c] = strlen(table->columns[c].heading);
        for (size_t r = 0; r < table->row_count; r++)
            if (strlen(table->rows[r].numbers[c].text) > widths[c])
                widths[c] = strlen(table->rows[r].numbers[c].text);
        used += widths[c] + GAP;
    }
    size_t wanted = text_width(table->name_heading);
    for (size_t r = 0; r < table->row_count; r++)
        if (text_width(table->rows[r].name) > wanted)
            wanted = text_width(table->rows[r].name);
    wanted = wanted < WANTED_NAME_WIDTH ? wanted : WANTED_NAME_WIDTH;
    wanted = wanted < room / 2 ? wanted : room / 2;
    for (int keep = 0; used + wanted > room; keep++) {
        for (size_t c = 0; c < table->column_count; c++) {
            if (table->columns[c].keep == keep) {
                used -= widths[c] + GAP;
                widths[c] = 0;
            }
        }
    }
    return room - used;
}

void text_table_print(const struct terminal *terminal, const struct text_table *table) {
    size_t widths[TEXT_TABLE_MAX_COLUMNS];
    size_t name_width = lay_out(table, terminal->width, widths);
    (void)fputc('\n', terminal->out);
    for (size_t line = 0; line <= table->row_count; line++) {
        const struct text_row *row = line ? &table->rows[line - 1] : NULL;
        if (!row)
            text_set_style(terminal, STYLE_BOLD);
        for (size_t c = 0; c < table->column_count; c++)
            if (widths[c])
                (void)fprintf(terminal->out, "%*s%*s", (int)widths[c],
                              row ? row->numbers[c].text : table->columns[c].heading, GAP, "");
        text_print_fitted(terminal->out, row ? row->name : table->name_heading, name_width);
        if (!row)
            text_set_style(terminal, STYLE_PLAIN);
        (void)fputc('\n', terminal->out);
    }
}

void text_paragraph(const struct terminal *terminal, enum text_style style, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t column = 0;
    if (style == STYLE_INDENTED) { // the space before the first word completes it
        column = (size_t)fprintf(terminal->out, "%*s", HANGING_INDENT - 1, "");
        style = STYLE_PLAIN;
    }
    if (style != STYLE_PLAIN)
        text_set_style(terminal, style);
    char *rest = NULL;
    for (const char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column && column + 1 + text_width(word) > terminal->width) {
            (void)fprintf(terminal->out, "\n%*s", HANGING_INDENT, "");
            column = HANGING_INDENT;
        } else if (column) {
            (void)fputc(' ', terminal->out);
            column++;
        }
        column += text_print_fitted(terminal->out, word, terminal->width - column);
    }
    if (style != STYLE_PLAIN)
        text_set_style(terminal, STYLE_PLAIN);
    (void)fputc('\n', terminal->out);
}
