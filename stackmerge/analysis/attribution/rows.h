// The rows of a summary's tables, and which of them a sample belongs to. The profile must not change
// meanwhile.
#pragma once

#include "base/string_table.h"
#include "stackmerge/rules/call_role.h"
#include "stackmerge/view/module_tree.h"
#include "stackmerge/view/view.h"

enum row_kind {
    ROW_LINE,      // the innermost frame of the user's code, or else a name in brackets; in a stall, what ran
    ROW_LAYER,     // a part of the model: see layer_rows.h
    ROW_KERNEL,    // by short name
    ROW_COPY,      // with memsets
    ROW_LEAF,      // the innermost frame of folded text
    ROW_CALL_SITE, // a call at one line
    ROW_CALL,      // at any
    ROW_GAP,       // by its kind and the lines around it
    ROW_ALLOCATION, // this table's rows are lines
    ROW_RANGE,
    ROW_COLLECTIVE, // lines too: those that hand data to other GPUs
    ROW_SHAPE,      // of products
    ROW_MODULE,     // each has all that is within it
    ROW_KINDS
};

struct row_kind_info {
    const char *name, *heading;
    enum subject subject; // but the table of lines is of any
};

extern const struct row_kind_info row_kind_infos[ROW_KINDS];

struct row {
    const char *name, *file; // the key, with `kind`: two Python files of one name stay apart
    uint64_t kind;
    const struct frame *frame; // one of the frames with that name, or its line's; NULL if there is none
    const char *note;          // a layer's; otherwise NULL
};

// Ids in the table. NO_ID where the sample is in no such row.
struct sample_rows {
    uint32_t line, leaf, site, layer;
};

#define IN_NO_ROWS ((struct sample_rows){NO_ID, NO_ID, NO_ID, NO_ID})

// What a stack's samples and its children say of it.
struct stack_facts {
    struct sample_rows rows;
    uint32_t range; // the innermost stack that ends in a range and is this one or above it, or ROOT_STACK
    uint32_t host;  // the stack above it that ends in MARKER_HOST, or ROOT_STACK
    enum call_role role; // if it ends in a call
    bool is_replayed;    // it lies below a graph's launch
    bool is_pageable, allocates, has_rows;
};

struct rows {
    const struct profile *profile;
    struct view *view;
    struct string_table names;
    struct table table; // of struct row
    struct stack_facts *by_stack;
    struct stack_part *parts; // by stack too
    struct module_tree modules;
    struct table waits; // these two are for wait_lines.h
    const char **wait_lines;
};

// Returns 0 or -ENOMEM; call rows_free after either.
int rows_init(struct rows *rows, const struct profile *profile);
void rows_free(struct rows *rows);
// Returns 0 or -ENOMEM.
int rows_of_sample(struct rows *rows, const struct sample *sample, struct sample_rows *found);
// For a stack that ends in a shape. NO_ID without memory.
uint32_t rows_of_shape(struct rows *rows, uint32_t stack);
// For a stack that ends in a range. NO_ID without memory.
uint32_t rows_of_range(struct rows *rows, uint32_t stack);

// Finds or adds a row. NO_ID without memory.
uint32_t rows_intern(struct rows *rows, enum row_kind kind, const char *name, const struct frame *frame);
// The line that this frame is. NO_ID without memory.
uint32_t rows_of_frame(struct rows *rows, uint32_t frame);
// Whether a launch lies so deep in a library below the user's frame, as below trainer.fit(), that the frame
// says little about it.
bool rows_only_enters_library(const struct rows *rows, uint32_t launch, uint32_t user_frame);

static inline const struct row *rows_at(const struct rows *rows, uint32_t id) {
    return table_row(&rows->table, id);
}
