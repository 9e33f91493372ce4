#include "stackmerge/analysis/attribution/rows.h"

#include "base/text.h"
#include "stackmerge/analysis/attribution/layer_rows.h"
#include "stackmerge/analysis/attribution/library_call.h"
#include "stackmerge/analysis/attribution/wait_lines.h"
#include "stackmerge/model/task_notes.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/timeline/idle.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct row_kind_info row_kind_infos[ROW_KINDS] = {
    [ROW_LINE] = {"lines", "your code", SUBJECT_WORK},
    [ROW_LAYER] = {"layers", "module", SUBJECT_WORK},
    [ROW_KERNEL] = {"kernels", "kernel", SUBJECT_WORK},
    [ROW_COPY] = {"copies", "copy", SUBJECT_WORK},
    [ROW_LEAF] = {"leaves", "innermost frame", SUBJECT_WORK},
    [ROW_CALL_SITE] = {"call_sites", "on the host: call and line", SUBJECT_CALL},
    [ROW_CALL] = {"calls", "on the host: call", SUBJECT_CALL},
    [ROW_GAP] = {"gaps", "GPU idle", SUBJECT_GAP},
    [ROW_ALLOCATION] = {"allocations", "device memory", SUBJECT_CALL},
    [ROW_RANGE] = {"ranges", "range", SUBJECT_RANGE},
    [ROW_COLLECTIVE] = {"collectives", "collectives", SUBJECT_WORK},
    [ROW_SHAPE] = {"shapes", "product", SUBJECT_WORK},
    [ROW_MODULE] = {"modules", "module", SUBJECT_WORK},
};

static void gather_facts(struct rows *rows) {
    const struct profile *profile = rows->profile;
    struct profile_sizes sizes = profile_sizes(profile);
    for (uint32_t id = ROOT_STACK + 1; id < sizes.stacks; id++) {
        const struct frame *leaf = profile_leaf(profile, id);
        struct stack_facts *above = &rows->by_stack[profile_stack(profile, id)->parent];
        rows->by_stack[id].range =
            leaf->kind == FRAME_RANGE && task_note_of(leaf) == TASK_NOTES ? id : above->range;
        uint32_t parent = profile_stack(profile, id)->parent;
        const struct frame *caller = profile_leaf(profile, parent);
        rows->by_stack[id].host = frame_is_marker(caller, MARKER_HOST) ? parent : above->host;
        rows->by_stack[id].role = leaf->kind == FRAME_CALL ? call_role_of(leaf->name) : CALL_IGNORED;
        rows->by_stack[id].is_replayed = above->is_replayed || above->role == CALL_REPLAY;
        above->is_pageable = above->is_pageable || frame_is_pageable_copy(leaf);
    }
    for (uint32_t id = 0; id < sizes.samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (sample->values[METRIC_ALLOC] || sample->values[METRIC_LIVE])
            rows->by_stack[sample->subject].allocates = true;
    }
}

int rows_init(struct rows *rows, const struct profile *profile) {
    *rows = (struct rows){profile, view_new(profile, VIEW_DEFAULT),
                          .by_stack = calloc(profile_sizes(profile).stacks, sizeof *rows->by_stack),
                          .parts = stack_parts_new(profile)};
    string_table_init(&rows->names, SIZE_MAX);
    table_init(&rows->table, offsetof(struct row, frame), sizeof(struct row), NO_ID);
    if (!rows->view || !rows->by_stack || !rows->parts)
        return -ENOMEM;
    gather_facts(rows);
    return module_tree_build(&rows->modules, profile, rows->parts);
}

void rows_free(struct rows *rows) {
    view_free(rows->view);
    string_table_clear(&rows->names);
    table_clear(&rows->table);
    free(rows->by_stack);
    free(rows->parts);
    table_clear(&rows->waits);
    free((void *)rows->wait_lines);
    module_tree_free(&rows->modules);
}

uint32_t rows_intern(struct rows *rows, enum row_kind kind, const char *name, const struct frame *frame) {
    struct row row = {string_table_text(&rows->names, string_table_intern(&rows->names, name)),
                      frame && (frame_is_line(frame) || kind == ROW_MODULE) ? frame->file : NULL, kind, frame,
                      NULL};
    uint32_t known = rows->table.count;
    uint32_t id = row.name ? table_intern(&rows->table, &row) : NO_ID;
    if (id == known)
        *(struct row *)table_row(&rows->table, id) = row;
    return id;
}

uint32_t rows_of_frame(struct rows *rows, uint32_t frame) {
    return rows_intern(rows, ROW_LINE, view_name(rows->view, frame), profile_frame(rows->profile, frame));
}

bool rows_only_enters_library(const struct rows *rows, uint32_t launch, uint32_t user_frame) {
    enum { DEEP = 4 };
    size_t below = 0;
    for (; launch != ROOT_STACK; launch = profile_stack(rows->profile, launch)->parent) {
        if (profile_stack(rows->profile, launch)->frame == user_frame)
            return below >= DEEP;
        below += profile_leaf(rows->profile, launch)->kind == FRAME_PYTHON;
    }
    return false;
}

// The user's innermost line that ran during a stall. Where there is none, or it only enters the library that
// runs the loop, that library's function.
static uint32_t find_host_frame(const struct rows *rows, const struct sample *sample) {
    uint32_t marker = rows->by_stack[sample->stack].host;
    uint32_t library = NO_ID;
    for (uint32_t at = sample->stack; marker && at != marker; at = profile_stack(rows->profile, at)->parent) {
        uint32_t frame = profile_stack(rows->profile, at)->frame;
        if (view_is_users(rows->view, frame))
            return library != NO_ID && rows_only_enters_library(rows, sample->subject, frame) ? library
                                                                                              : frame;
        library = frame;
    }
    return library;
}

// `*by_stack` says whether the stack alone decides it.
static uint32_t find_line(struct rows *rows, const struct sample *sample, bool *by_stack) {
    static const char *const roots[] = {MARKER_UNATTRIBUTED,     MARKER_OTHER,       MARKER_SPILL,
                                        MARKER_TRANSFER,         MARKER_MIGRATION,   MARKER_UNRECORDED_MEMORY,
                                        MARKER_UNTRACKED_MEMORY, MARKER_SMALL_MEMORY};
    const struct profile *profile = rows->profile;
    uint32_t frame = find_host_frame(rows, sample);
    frame = frame == NO_ID ? view_user_frame(rows->view, sample->subject) : frame;
    if (frame != NO_ID)
        return rows_of_frame(rows, frame);
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++)
        if (profile_stack_is_under(profile, sample->subject, roots[i]))
            return rows_intern(rows, ROW_LINE, roots[i], NULL);
    const uint32_t *shown;
    size_t depth = view_stack(rows->view, sample->subject, &shown);
    for (size_t i = 0; i < depth; i++)
        if (strcmp(view_name(rows->view, shown[i]), MARKER_SEVERAL_CALLERS) == 0)
            return rows_intern(rows, ROW_LINE, MARKER_SEVERAL_CALLERS, NULL);
    *by_stack = false;
    char name[512] = "";
    const char *task = profile_label_value(profile, sample->labels, TASK_KEY);
    if (task) {
        library_call_name(rows->view, profile, sample->subject, name, sizeof name / 2);
        TEXT_APPEND(name, "%s[task %.200s]", *name ? " " : "", task);
        return rows_intern(rows, ROW_LINE, name, NULL);
    }
    const char *thread = profile_label_value(profile, sample->labels, "thread");
    bool has_root = depth && profile_frame(profile, *shown)->kind == FRAME_NATIVE;
    (void)snprintf(name, sizeof name, "[%.200s, on thread %s]",
                   has_root ? view_name(rows->view, *shown) : "library code", thread ? thread : "?");
    return rows_intern(rows, ROW_LINE, name, NULL);
}

// A copy or a wait is named with the operator that hides it, such as at::item.
static uint32_t find_call_site(struct rows *rows, uint32_t stack, struct row line) {
    const struct stack_facts *facts = &rows->by_stack[stack];
    bool may_wait =
        facts->role == CALL_SYNCHRONISE || facts->role == CALL_BLOCKING_COPY || facts->is_pageable;
    uint32_t within = may_wait ? view_operator_frame(rows->view, stack) : NO_ID;
    char name[1024];
    (void)snprintf(name, sizeof name, "%.100s%s%s%.200s at %.600s", profile_leaf(rows->profile, stack)->name,
                   facts->is_pageable ? " (pageable)" : "", within == NO_ID ? "" : " in ",
                   within == NO_ID ? "" : view_name(rows->view, within), line.name);
    return rows_intern(rows, ROW_CALL_SITE, name, line.frame);
}

static uint32_t find_gap(struct rows *rows, const struct sample *sample, struct row line) {
    uint32_t stack = sample->subject;
    const struct frame *leaf = profile_leaf(rows->profile, stack);
    const char *after = leaf->kind == FRAME_AFTER_WAIT ? "after a wait at" : "after";
    const char *before = leaf->kind == FRAME_AFTER_WAIT ? wait_line_of(rows, stack) : leaf->name;
    char name[1024];
    if (idle_is_between_tasks(rows->profile, sample->stack))
        (void)snprintf(name, sizeof name, "idle between tasks");
    else if (rows->by_stack[sample->stack].host)
        (void)snprintf(name, sizeof name, "idle while the host ran %.600s", line.name);
    else if (leaf->kind == FRAME_IDLE)
        (void)snprintf(name, sizeof name, "launch gaps before %.600s", line.name);
    else if (idle_is_stall(rows->profile, stack))
        (void)snprintf(name, sizeof name, "idle %s %.400s, until %.400s", after, before, line.name);
    else {
        (void)snprintf(name, sizeof name, "launch gaps %s %.600s", after, before);
        return rows_intern(rows, ROW_GAP, name, before == leaf->name ? leaf : NULL);
    }
    return rows_intern(rows, ROW_GAP, name, line.frame);
}

uint32_t rows_of_shape(struct rows *rows, uint32_t stack) {
    return rows_intern(rows, ROW_SHAPE, profile_leaf(rows->profile, stack)->name, NULL);
}

uint32_t rows_of_range(struct rows *rows, uint32_t stack) {
    return rows_intern(rows, ROW_RANGE, profile_leaf(rows->profile, stack)->name, NULL);
}

// Returns false without memory.
static bool find_rows(struct rows *rows, const struct sample *sample, struct sample_rows *found,
                      bool *by_stack) {
    const struct frame *leaf = profile_leaf(rows->profile, sample->subject);
    const char *name = view_bare_name(rows->view, profile_stack(rows->profile, sample->subject)->frame);
    enum subject subject = frame_kind_subject(leaf->kind);
    if (leaf->kind == FRAME_TEXT || (leaf->kind == FRAME_IDLE && strcmp(name, IDLE_LAUNCH_GAP) != 0)) {
        found->leaf = rows_intern(rows, subject == SUBJECT_GAP ? ROW_GAP : ROW_LEAF, name, leaf);
        return found->leaf != NO_ID;
    }
    bool is_message = frame_is_marker(leaf, MARKER_MESSAGE);
    if ((subject == SUBJECT_WORK && !frame_kind_is_operation(leaf->kind) && !is_message) ||
        task_note_of(leaf) != TASK_NOTES)
        return true;
    found->line = find_line(rows, sample, by_stack);
    if (found->line == NO_ID ||
        (rows->modules.nodes.count && (found->layer = layer_row_of(rows, sample->subject)) == NO_ID))
        return false;
    if (is_message)
        return true;
    struct row line = *rows_at(rows, found->line);
    if (subject == SUBJECT_CALL)
        found->site = find_call_site(rows, sample->subject, line);
    if (subject == SUBJECT_GAP)
        found->leaf = find_gap(rows, sample, line);
    else if (subject == SUBJECT_RANGE)
        found->leaf = rows_of_range(rows, sample->subject);
    else
        found->leaf = rows_intern(rows,
                                  subject == SUBJECT_CALL      ? ROW_CALL
                                  : leaf->kind == FRAME_KERNEL ? ROW_KERNEL
                                                               : ROW_COPY,
                                  name, leaf);
    return found->leaf != NO_ID && (subject != SUBJECT_CALL || found->site != NO_ID);
}

int rows_of_sample(struct rows *rows, const struct sample *sample, struct sample_rows *found) {
    struct stack_facts *facts =
        &rows->by_stack[rows->by_stack[sample->stack].host ? sample->stack : sample->subject];
    if (!facts->has_rows) {
        bool by_stack = true;
        facts->rows = IN_NO_ROWS;
        if (!find_rows(rows, sample, &facts->rows, &by_stack))
            return -ENOMEM;
        facts->has_rows = by_stack;
    }
    *found = facts->rows;
    return 0;
}
