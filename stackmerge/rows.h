// The rows of a summary's tables, and which of them a sample belongs to. The profile must not change
// meanwhile.
#pragma once

#include "string_table.h"
#include "view.h"

enum row_kind {
    ROW_LINE,   // the innermost frame of the user's code, or else a name in brackets
    ROW_KERNEL, // by short name
    ROW_COPY,   // with memsets
    ROW_LEAF,   // the innermost frame of folded text
    ROW_KINDS
};

extern const char *const row_kind_names[ROW_KINDS];

struct row {
    const char *name, *file; // the key, with `kind`: two Python files of one name stay apart
    uint64_t kind;
    const struct frame *frame; // one of the frames with that name; NULL for work outside the user's code
};

struct rows {
    const struct profile *profile;
    struct view *view;
    struct string_table names;
    struct table table; // of struct row
    struct sample_rows *by_stack;
};

// Ids in the table. NO_ID where the sample is in no such row.
struct sample_rows {
    uint32_t line, leaf;
};

// Returns 0 or -ENOMEM; call rows_free after either.
int rows_init(struct rows *rows, const struct profile *profile);
void rows_free(struct rows *rows);
// Returns 0 or -ENOMEM.
int rows_of_sample(struct rows *rows, const struct sample *sample, struct sample_rows *found);

static inline const struct row *rows_at(const struct rows *rows, uint32_t id) {
    return table_row(&rows->table, id);
}
