// A profile's modules as a tree by their paths, in which repeated layers fold into one.
//
// Modules are siblings if they are of one class, and their paths differ only in numbers, as "layers.5.mlp" or
// "Block_5" have. One whose steady GPU time is far from its siblings' stands apart from them; in a diff, one
// whose time has changed much more or less.
#pragma once

#include "base/string_table.h"
#include "stackmerge/view/stack_parts.h"

struct module_node {
    const char *model, *path; // the key: the outermost's class, and "" for that itself
    uint32_t parent;          // NO_ID for the outermost. It comes before its children
    uint32_t group, child_count;
    const struct frame *frame; // NULL for one that only holds others, as a list does
    int64_t ns[2];             // with its children; the second is for the later side of a diff
    int64_t excess_ns;         // over the median of its siblings, if that is far; otherwise 0
    bool stands_apart;         // and not only because one of its children does
    bool holds_apart;
    uint32_t apart; // the nearest that does, of itself and those around it; or NO_ID
};

// Siblings.
struct module_group {
    uint32_t parent; // the key, with the next two
    uint32_t class;  // in the tree's names
    const char *stem;
    const char *path; // such as "layers.*.mlp"
    uint32_t first, count, count_apart, height;
    int64_t median_ns;
    int64_t ns; // without the members' children that stand apart, or such members
    bool is_numbered, is_split, holds_apart;
    bool has_folded; // a member stands for several already, so none can be compared with the others
};

struct module_tree {
    struct string_table names;
    struct table nodes, groups;
    uint32_t *by_frame;   // a node, or NO_ID
    uint32_t model_count; // of those that have children
};

// Returns 0 or -ENOMEM; call module_tree_free after either. The profile must outlive it.
int module_tree_build(struct module_tree *tree, const struct profile *profile,
                      const struct stack_part *parts);
// It may also be all zero.
void module_tree_free(struct module_tree *tree);
// The node of a stack's innermost module, or NO_ID.
uint32_t module_tree_node_of(const struct module_tree *tree, const struct profile *profile,
                             struct stack_part part);
// The group that shows the node's own time in a table, in which each part of the time has one row. Large
// groups are split into their children. Only for a node that is not within one that stands apart.
uint32_t module_tree_row_group(const struct module_tree *tree, uint32_t node);

static inline struct module_node *module_tree_node(const struct module_tree *tree, uint32_t id) {
    return table_row(&tree->nodes, id);
}

static inline struct module_group *module_tree_group(const struct module_tree *tree, uint32_t id) {
    return table_row(&tree->groups, id);
}
