#include "stackmerge/analysis/attribution/wait_lines.h"

#include "stackmerge/rules/frame_role.h"

#include <stdlib.h>
#include <string.h>

struct wait {
    uint32_t stack; // the key
    int64_t ns;
};

static void list_waits(struct rows *rows) {
    table_init(&rows->waits, sizeof(uint32_t), sizeof(struct wait), NO_ID);
    for (uint32_t id = 0; id < profile_sizes(rows->profile).samples; id++) {
        const struct sample *sample = profile_sample(rows->profile, id);
        enum call_role role = rows->by_stack[sample->subject].role;
        uint32_t row = role == CALL_SYNCHRONISE || role == CALL_BLOCKING_COPY ||
                               rows->by_stack[sample->subject].is_pageable
                           ? table_intern(&rows->waits, &sample->subject)
                           : NO_ID;
        if (row != NO_ID)
            ((struct wait *)table_row(&rows->waits, row))->ns += sample->values[METRIC_HOST_TIME];
    }
}

// A wait that had no line of the user's may now have a claimed one.
static bool had_line(const struct rows *rows, uint32_t stack, uint32_t line, const struct frame *after) {
    if (!*after->file)
        return frame_is_claimed(profile_frame(rows->profile, line));
    for (; stack != ROOT_STACK; stack = profile_stack(rows->profile, stack)->parent) {
        const struct frame *frame = profile_leaf(rows->profile, stack);
        if (frame->file == after->file && frame->line == after->line &&
            (frame->line ||
             strcmp(view_name(rows->view, profile_stack(rows->profile, stack)->frame), after->name) == 0))
            return true;
    }
    return false;
}

static const char *find_line(const struct rows *rows, const struct frame *after) {
    const char *name = after->name;
    int64_t longest_ns = -1;
    for (uint32_t id = 0; id < rows->waits.count; id++) {
        const struct wait *wait = table_row(&rows->waits, id);
        uint32_t line = view_user_frame(rows->view, wait->stack);
        if (line == NO_ID ? !*after->file : strcmp(view_name(rows->view, line), after->name) == 0)
            return after->name;
        if (line != NO_ID && wait->ns > longest_ns && had_line(rows, wait->stack, line, after)) {
            name = view_name(rows->view, line);
            longest_ns = wait->ns;
        }
    }
    return name;
}

const char *wait_line_of(struct rows *rows, uint32_t stack) {
    const struct frame *after = profile_leaf(rows->profile, stack);
    if (!rows->waits.row_size) {
        rows->wait_lines =
            (const char **)calloc(profile_sizes(rows->profile).frames, sizeof *rows->wait_lines);
        list_waits(rows);
    }
    if (!rows->wait_lines)
        return after->name;
    const char **known = &rows->wait_lines[profile_stack(rows->profile, stack)->frame];
    return *known = *known ? *known : find_line(rows, after);
}
