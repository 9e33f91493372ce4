#include "rows.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const row_kind_names[ROW_KINDS] = {"lines", "kernels", "copies", "leaves"};

int rows_init(struct rows *rows, const struct profile *profile) {
    size_t size = profile_sizes(profile).stacks * sizeof *rows->by_stack;
    *rows = (struct rows){profile, view_new(profile, VIEW_DEFAULT), .by_stack = malloc(size)};
    string_table_init(&rows->names, SIZE_MAX);
    table_init(&rows->table, offsetof(struct row, frame), sizeof(struct row), NO_ID);
    if (!rows->view || !rows->by_stack)
        return -ENOMEM;
    memset(rows->by_stack, 0xff, size); // NO_ID
    return 0;
}

void rows_free(struct rows *rows) {
    view_free(rows->view);
    string_table_clear(&rows->names);
    table_clear(&rows->table);
    free(rows->by_stack);
}

static uint32_t intern(struct rows *rows, enum row_kind kind, const char *name, const struct frame *frame) {
    struct row row = {string_table_text(&rows->names, string_table_intern(&rows->names, name)),
                      frame && frame->kind == FRAME_PYTHON ? frame->file : NULL, kind, frame};
    uint32_t known = rows->table.count;
    uint32_t id = row.name ? table_intern(&rows->table, &row) : NO_ID;
    if (id == known)
        *(struct row *)table_row(&rows->table, id) = row;
    return id;
}

// Remembers the row if the stack alone decides it.
static uint32_t find_line(struct rows *rows, const struct sample *sample) {
    const struct profile *profile = rows->profile;
    uint32_t *remembered = &rows->by_stack[sample->stack].line;
    uint32_t frame = view_user_frame(rows->view, sample->stack);
    if (frame != NO_ID)
        return *remembered =
                   intern(rows, ROW_LINE, view_name(rows->view, frame), profile_frame(profile, frame));
    if (profile_stack_is_under(profile, sample->stack, MARKER_UNATTRIBUTED))
        return *remembered = intern(rows, ROW_LINE, MARKER_UNATTRIBUTED, NULL);
    if (profile_stack_is_under(profile, sample->stack, MARKER_OTHER))
        return *remembered = intern(rows, ROW_LINE, MARKER_OTHER, NULL);
    const uint32_t *shown;
    size_t depth = view_stack(rows->view, sample->stack, &shown);
    for (size_t i = 0; i < depth; i++)
        if (strcmp(view_name(rows->view, shown[i]), MARKER_SEVERAL_CALLERS) == 0)
            return *remembered = intern(rows, ROW_LINE, MARKER_SEVERAL_CALLERS, NULL);
    const char *thread = profile_label_value(profile, sample->labels, "thread");
    bool has_root = depth && profile_frame(profile, *shown)->kind == FRAME_NATIVE;
    char name[256];
    (void)snprintf(name, sizeof name, "[%.200s, on thread %s]",
                   has_root ? view_name(rows->view, *shown) : "library code", thread ? thread : "?");
    return intern(rows, ROW_LINE, name, NULL);
}

int rows_of_sample(struct rows *rows, const struct sample *sample, struct sample_rows *found) {
    const struct frame *leaf = profile_leaf(rows->profile, sample->stack);
    bool is_operation = frame_kind_is_operation(leaf->kind);
    *found = rows->by_stack[sample->stack];
    if (found->leaf == NO_ID && (is_operation || leaf->kind == FRAME_TEXT)) {
        enum row_kind kind = leaf->kind == FRAME_KERNEL ? ROW_KERNEL : is_operation ? ROW_COPY : ROW_LEAF;
        const char *name = view_bare_name(rows->view, profile_stack(rows->profile, sample->stack)->frame);
        found->leaf = rows->by_stack[sample->stack].leaf = intern(rows, kind, name, leaf);
        if (found->leaf == NO_ID)
            return -ENOMEM;
    }
    if (found->line == NO_ID && is_operation)
        found->line = find_line(rows, sample);
    return found->line == NO_ID && is_operation ? -ENOMEM : 0;
}
