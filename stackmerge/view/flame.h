// The tree that a flame graph draws: a profile's stacks in the default view, with inclusive values, cut down
// to a size that a page can show. Every node's values are the sum of its own operations' and its children's.
#pragma once

#include "stackmerge/view/selection.h"

struct flame_shape {
    const char *group_key;     // the first level has a node for each value of this label
    const char *without_group; // and one of this name for samples that lack it
    uint32_t max_depth;        // a deeper stack loses library frames, and then its middle. At least 8
    uint32_t max_nodes;        // past this the lightest nodes join [other] nodes, which come on top
};

struct flame_node {
    uint32_t parent;    // it comes earlier; NO_ID for the first node, which is the root
    bool is_users;      // a frame of the user's own code
    struct frame frame; // with the name that the view shows, but a Python function's alone
    int64_t values[METRIC_BYTES + 1];
};

// Its strings last as long as it and the profile both do.
struct flame {
    struct flame_node *nodes; // children follow in the order of their GPU time, largest first
    size_t count;
    double coverage; // of the work that it holds
    struct call_tree *tree;
};

// Returns 0 or -ENOMEM; call flame_free after either.
int flame_build(struct flame *flame, const struct profile *profile, const struct selection *selection,
                const struct flame_shape *shape);
void flame_free(struct flame *flame);
