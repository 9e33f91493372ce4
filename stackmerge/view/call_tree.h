// A profile's stacks as a view shows them: one tree, in which frames that look the same are one.
// The profile must outlive it, and not change meanwhile.
#pragma once

#include "base/string_table.h"
#include "stackmerge/view/view.h"

// How a user asks to read a profile.
struct reading {
    enum metric metric;
    enum view_kind frames;
    const char *group_key; // a label, or NULL
};

struct call_frame {
    const char *name, *file; // the key, with `kind`. The file is NULL unless the name shows a line
    uint64_t kind;
    const struct frame *frame; // the first of those that it stands for
    uint32_t variants;         // how many those are
    uint32_t rank;             // its place among the frames by name, with numbers in their own order
    bool is_users;
};

// Those of a native frame that shows without its line are its library, and 0.
static inline const char *call_frame_file(const struct call_frame *shown) {
    return shown->file ? shown->file : frame_library(shown->frame);
}

static inline uint32_t call_frame_line(const struct call_frame *shown) {
    return shown->file || !shown->frame->library ? shown->frame->line : 0;
}

// Node 0 is the root, which has no frame. A node comes after its parent.
struct call_node {
    uint32_t parent, frame; // the key
    uint32_t depth;
};

struct call_tree {
    const struct profile *profile;
    struct view *view;
    struct string_table names;
    struct table frames, nodes;
    uint32_t *node_by_stack; // 0 for a stack that no sample has
    uint32_t path[MAX_STACK_DEPTH];
};

// NULL without memory.
struct call_tree *call_tree_new(const struct profile *profile, enum view_kind kind);
void call_tree_free(struct call_tree *tree);
// The node's frames, outermost first. The array lasts until the next call.
size_t call_tree_path(struct call_tree *tree, uint32_t node, const uint32_t **frames);
// These find or add a child, for a caller that rearranges stacks. NO_ID without memory, and for NO_ID.
uint32_t call_tree_descend(struct call_tree *tree, uint32_t parent, uint32_t frame);
uint32_t call_tree_descend_to_marker(struct call_tree *tree, uint32_t parent, const char *name);
// Orders nodes as a flame graph does, from left to right.
int call_tree_compare(const struct call_tree *tree, uint32_t a, uint32_t b);

static inline const struct call_frame *call_tree_frame(const struct call_tree *tree, uint32_t id) {
    return table_row(&tree->frames, id);
}

// A node's own values, over all time.
struct call_total {
    const char *group; // the key, with the next two. NULL for samples without the label
    uint32_t node, labels;
    int64_t values[]; // of each of the profile's metrics
};

// Makes `totals` a table of struct call_total: for each value of the label `group_key`, unless that is NULL,
// and for each label set if `by_labels`. Returns 0 or -ENOMEM; call table_clear after either.
int call_tree_total(const struct call_tree *tree, struct table *totals, const char *group_key,
                    bool by_labels);
// The same for one sample. `totals` is all zero at first.
int call_tree_add_total(const struct call_tree *tree, struct table *totals, const struct sample *sample,
                        const char *group_key, bool by_labels);
// What stands above a group's stacks: "task=sum", or "[no task]". The caller frees it. NULL without memory.
char *call_tree_group_name(const char *key, const char *value);
