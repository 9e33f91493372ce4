// There may be millions of rows, so unlike a text_table's they are made as they are printed.
#include "exporters/trace/listing/listing.h"

#include "stackmerge/view/view.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum column {
    ID,
    START,
    DURATION,
    LAUNCH,
    PID,
    THREAD,
    DEVICE,
    STREAM,
    GRID,
    BLOCK,
    REGISTERS,
    SHARED,
    BYTES,
    THROUGHPUT,
    NUMBERS,
    THREAD_NAME = NUMBERS,
    LINE,
    NAME,
    COLUMNS
};

enum { GAP = 2, WANTED_LINE_WIDTH = 20, WANTED_NAME_WIDTH = 26, MAX_THREAD_DIGITS = 7 };

static const struct text_column columns[COLUMNS] = {
    {"id", 13},    {"start", 14},     {"duration", 15},   {"launch", 1},     {"pid", 11},      {"thread", 6},
    {"device", 7}, {"stream", 10},    {"grid", 9},        {"block", 5},      {"registers", 3}, {"shared", 2},
    {"bytes", 8},  {"throughput", 4}, {"thread name", 0}, {"your code", 12}, {"name", 16}};

struct row {
    struct number_text numbers[NUMBERS];
    const char *cells[COLUMNS]; // NULL where it does not apply
};

struct listing {
    const struct terminal *terminal;
    const struct trace *trace;
    struct view *view;
    const char **lines;     // by place; "" if it has none, and NULL until it is met
    size_t widths[COLUMNS]; // 0 for a column that does not show
    bool is_used[COLUMNS];
    size_t operations, calls, ranges;
};

static void set(struct row *row, enum column column, struct number_text text) {
    row->numbers[column] = text;
    row->cells[column] = row->numbers[column].text;
}

static void set_number(struct row *row, enum column column, uint64_t number) {
    (void)snprintf(row->numbers[column].text, sizeof row->numbers[column].text, "%" PRIu64, number);
    row->cells[column] = row->numbers[column].text;
}

static void fill(struct row *row, const struct listing *listing, size_t id) {
    const struct trace *trace = listing->trace;
    const struct trace_event *event = &trace->events[id];
    const struct trace_place *place = trace_place(trace, event);
    const struct trace_site *site = &place->site;
    memset((void *)row->cells, 0, sizeof row->cells);
    set_number(row, ID, id + 1);
    set(row, START, text_of_moment(event->start_ns - trace->span.start_ns));
    set(row, DURATION, text_of_duration(event->end_ns - event->start_ns));
    if (event->launch != NO_ID)
        set_number(row, LAUNCH, event->launch + 1);
    if (trace->source_count > 1)
        set_number(row, PID, (uint64_t)trace->sources[place->source].process.pid);
    if (trace_thread(trace, event))
        set_number(row, THREAD, trace_thread(trace, event));
    if (frame_kind_is_operation(place->kind)) {
        set_number(row, DEVICE, site->device);
        set_number(row, STREAM, site->stream);
    }
    if (place->kind == FRAME_KERNEL) {
        set(row, GRID, text_of_shape(site->grid));
        set(row, BLOCK, text_of_shape(site->block));
        set_number(row, REGISTERS, site->registers);
        set(row, SHARED, text_of_bytes((int64_t)site->shared_bytes));
    }
    if (site->bytes)
        set(row, BYTES, text_of_bytes((int64_t)site->bytes));
    if (site->bytes && frame_kind_is_operation(place->kind))
        set(row, THROUGHPUT, text_of_rate((int64_t)site->bytes, event->end_ns - event->start_ns));
    row->cells[THREAD_NAME] = profile_label_value(trace->profile, site->labels, "thread");
    row->cells[LINE] = *listing->lines[event->place] ? listing->lines[event->place] : NULL;
    row->cells[NAME] = view_name(listing->view, profile_stack(trace->profile, site->stack)->frame);
}

static void widen(struct listing *listing, enum column column, size_t width) {
    if (width > listing->widths[column])
        listing->widths[column] = width;
}

static void measure_row(struct listing *listing, size_t id) {
    struct row row;
    fill(&row, listing, id);
    for (enum column column = 0; column < COLUMNS; column++) {
        listing->is_used[column] = listing->is_used[column] || row.cells[column];
        widen(listing, column, row.cells[column] ? text_width(row.cells[column]) : 0);
    }
}

// The first event of each place and the last of all are as wide as any.
static void measure(struct listing *listing) {
    const struct trace *trace = listing->trace;
    size_t last = SIZE_MAX;
    for (size_t id = 0; id < trace->event_count; id++) {
        const struct trace_event *event = &trace->events[id];
        if (!event->is_chosen)
            continue;
        const struct trace_place *place = trace_place(trace, event);
        listing->operations += frame_kind_is_operation(place->kind);
        listing->calls += place->kind == FRAME_CALL;
        listing->ranges += place->kind == FRAME_RANGE;
        last = id;
        if (listing->lines[event->place])
            continue;
        uint32_t frame = view_user_frame(listing->view, place->site.stack);
        listing->lines[event->place] = frame == NO_ID ? "" : view_name(listing->view, frame);
        measure_row(listing, id);
    }
    if (last != SIZE_MAX)
        measure_row(listing, last);
    widen(listing, LAUNCH, listing->widths[ID]);
    widen(listing, THREAD, MAX_THREAD_DIGITS);
    for (enum column column = 0; column < COLUMNS; column++)
        widen(listing, column, strlen(columns[column].heading));
    if (!listing->is_used[PID])
        listing->widths[PID] = 0;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t total_width(const size_t *widths) {
    size_t total = 0;
    for (enum column column = 0; column < COLUMNS; column++)
        total += widths[column] ? widths[column] + GAP : 0;
    return total - GAP;
}

// Shortens the two names, then drops columns, and gives the names what that has left over.
static void fit(struct listing *listing, size_t room) {
    size_t *widths = listing->widths;
    size_t whole_line = widths[LINE];
    for (enum column column = 0; column < NAME; column++)
        widths[column] = listing->is_used[column] ? widths[column] : 0;
    size_t whole_name = widths[NAME];
    widths[LINE] = smaller(smaller(widths[LINE], WANTED_LINE_WIDTH), room / 4);
    widths[NAME] = smaller(smaller(whole_name, WANTED_NAME_WIDTH), room / 4);
    for (int keep = 0; total_width(widths) > room; keep++)
        for (enum column column = 0; column < NAME; column++)
            widths[column] = columns[column].keep == keep ? 0 : widths[column];
    size_t spare = room - total_width(widths);
    size_t for_name = smaller(whole_name - widths[NAME], spare / 2);
    if (widths[LINE])
        widths[LINE] = smaller(whole_line, widths[LINE] + spare - for_name);
    widths[NAME] += room - total_width(widths);
}

static void pad(FILE *out, size_t count) {
    while (count--)
        (void)putc_unlocked(' ', out);
}

static void print_row(const struct listing *listing, const char *const *cells, enum text_style style) {
    FILE *out = listing->terminal->out;
    if (style != STYLE_PLAIN)
        text_set_style(listing->terminal, style);
    for (enum column column = 0; column < COLUMNS; column++) {
        const char *cell = cells[column] ? cells[column] : "-";
        size_t width = listing->widths[column];
        if (width && column < NUMBERS) {
            pad(out, width - smaller(width, strlen(cell)));
            (void)fputs_unlocked(cell, out);
            (void)fputs_unlocked(column == DURATION && style == STYLE_WARNING ? "* " : "  ", out);
        } else if (width) {
            size_t used = text_print_fitted(out, cell, width);
            pad(out, column == NAME ? 0 : width - used + GAP);
        }
    }
    if (style != STYLE_PLAIN)
        text_set_style(listing->terminal, STYLE_PLAIN);
    (void)putc_unlocked('\n', out);
}

static void print_footer(const struct listing *listing) {
    const struct terminal *terminal = listing->terminal;
    (void)fputc('\n', terminal->out);
    text_paragraph(
        terminal, STYLE_PLAIN,
        "%s GPU %s, %s host %s and %s %s. A * marks the slowest operations, and the slowest calls.",
        text_of_count((int64_t)listing->operations).text,
        listing->operations == 1 ? "operation" : "operations", text_of_count((int64_t)listing->calls).text,
        listing->calls == 1 ? "call" : "calls", text_of_count((int64_t)listing->ranges).text,
        listing->ranges == 1 ? "range" : "ranges");
    struct error hidden = {""};
    for (enum column column = 0; column < COLUMNS; column++)
        if (listing->is_used[column] && !listing->widths[column])
            error_set(&hidden, 0, "%s%s%s", hidden.text, *hidden.text ? ", " : "", columns[column].heading);
    if (*hidden.text)
        text_paragraph(terminal, STYLE_DIM, "No room for %s. For every column, add | less -S", hidden.text);
}

int trace_print(const struct terminal *terminal, const struct trace *trace) {
    struct listing listing = {terminal, trace, view_new(trace->profile, VIEW_DEFAULT),
                              .lines = (const char **)calloc(trace->places.count + 1, sizeof(const char *))};
    int result = listing.view && listing.lines ? 0 : -ENOMEM;
    if (result == 0) {
        measure(&listing);
        if (terminal->width != ENDLESS_WIDTH)
            fit(&listing, terminal->width);
        struct row row;
        for (enum column column = 0; column < COLUMNS; column++)
            row.cells[column] = columns[column].heading;
        print_row(&listing, row.cells, STYLE_BOLD);
        for (size_t id = 0; id < trace->event_count && !ferror(terminal->out); id++) {
            if (trace->events[id].is_chosen) {
                fill(&row, &listing, id);
                print_row(&listing, row.cells, trace->events[id].is_slow ? STYLE_WARNING : STYLE_PLAIN);
            }
        }
        print_footer(&listing);
    }
    view_free(listing.view);
    free((void *)listing.lines);
    return result;
}
