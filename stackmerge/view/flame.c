#include "stackmerge/view/flame.h"

#include "stackmerge/model/coverage.h"
#include "stackmerge/view/call_tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// In a path: the frames that were cut out.
#define GAP NO_ID

// The grouped and shortened stacks are added to the call tree, under a root of their own. This goes with each
// of those nodes.
struct branch {
    uint32_t node;
    uint32_t kept, other; // the places in the flame of it and of its [other] child, or 0
    int64_t values[METRIC_BYTES + 1];
};

static const struct call_node *node_at(const struct call_tree *tree, uint32_t node) {
    return table_row(&tree->nodes, node);
}

static void add_values(int64_t *sums, const int64_t *values) {
    for (enum metric metric = METRIC_GPU_TIME; metric <= METRIC_BYTES; metric++)
        sums[metric] += values[metric];
}

// Leaves at most `room` of the frames in the path, and returns how many. The innermost two always stay.
static size_t shorten(const struct call_tree *tree, uint32_t *path, size_t depth, size_t room) {
    if (depth <= room)
        return depth;
    size_t excess = depth - room + 1;
    size_t kept = 0;
    size_t gap = 0;
    for (size_t i = 0; i < depth; i++) {
        if (excess && i + 2 < depth && !call_tree_frame(tree, path[i])->is_users) {
            excess--;
            gap = kept;
        } else {
            path[kept++] = path[i];
        }
    }
    gap = excess ? (kept - excess) / 2 : gap;
    memmove(&path[gap + 1], &path[gap + excess], (kept - excess - gap) * sizeof *path);
    path[gap] = GAP;
    return kept - excess + 1;
}

static uint32_t place(struct call_tree *tree, uint32_t root, const struct call_total *stack,
                      const struct flame_shape *shape) {
    size_t depth = call_tree_path(tree, stack->node, &(const uint32_t *){NULL});
    depth = shorten(tree, tree->path, depth, shape->max_depth - 1);
    uint32_t at = call_tree_descend_to_marker(tree, root, stack->group ? stack->group : shape->without_group);
    for (size_t i = 0; i < depth; i++)
        at = tree->path[i] == GAP ? call_tree_descend_to_marker(tree, at, MARKER_TRUNCATED)
                                  : call_tree_descend(tree, at, tree->path[i]);
    return at;
}

// A parent is never lighter than its child, so it comes first.
static int by_heaviest_then_outermost(const void *left, const void *right, void *tree) {
    const struct branch *a = *(const struct branch *const *)left;
    const struct branch *b = *(const struct branch *const *)right;
    if (a->values[METRIC_GPU_TIME] != b->values[METRIC_GPU_TIME])
        return a->values[METRIC_GPU_TIME] > b->values[METRIC_GPU_TIME] ? -1 : 1;
    int64_t deeper = (int64_t)node_at(tree, a->node)->depth - node_at(tree, b->node)->depth;
    return deeper ? (deeper > 0) - (deeper < 0) : (a > b) - (a < b);
}

static uint32_t add_node(struct flame *flame, uint32_t parent, const struct call_frame *shown) {
    struct flame_node *node = &flame->nodes[flame->count];
    *node = (struct flame_node){parent, shown && shown->is_users,
                                .frame = {MARKER_OTHER, "", .kind = FRAME_MARKER}};
    if (shown) {
        node->frame = *shown->frame;
        node->frame.name = shown->file ? shown->frame->name : shown->name;
        node->frame.file = call_frame_file(shown);
        node->frame.line = call_frame_line(shown);
    }
    return (uint32_t)flame->count++;
}

// `branches` is by node, from the root on.
static int keep_heaviest(struct flame *flame, struct branch *branches, uint32_t root, size_t max_nodes) {
    const struct call_tree *tree = flame->tree;
    size_t count = tree->nodes.count - root;
    size_t room = count < max_nodes ? count : max_nodes;
    struct branch **order = (struct branch **)calloc(count, sizeof *order);
    flame->nodes = order ? calloc(2 * room + 1, sizeof *flame->nodes) : NULL;
    for (size_t i = count; flame->nodes && i-- > 0;) {
        order[i] = &branches[i];
        branches[i].node = root + (uint32_t)i;
        if (i)
            add_values(branches[node_at(tree, branches[i].node)->parent - root].values, branches[i].values);
    }
    if (flame->nodes)
        qsort_r((void *)order, count, sizeof *order, by_heaviest_then_outermost, flame->tree);
    for (size_t i = 0; flame->nodes && i < count; i++) {
        const struct call_node *node = node_at(tree, order[i]->node);
        struct branch *parent = i ? &branches[node->parent - root] : NULL;
        if (i < room || !parent) {
            order[i]->kept =
                add_node(flame, parent ? parent->kept : NO_ID, call_tree_frame(tree, node->frame));
            add_values(flame->nodes[order[i]->kept].values, order[i]->values);
        } else if (parent->kept || parent == branches) {
            parent->other = parent->other ? parent->other : add_node(flame, parent->kept, NULL);
            add_values(flame->nodes[parent->other].values, order[i]->values);
        }
    }
    free((void *)order);
    return flame->nodes ? 0 : -ENOMEM;
}

static int total_work(const struct call_tree *tree, struct table *totals, const struct selection *selection,
                      const char *group_key, struct coverage_tally *coverage) {
    struct selector selector;
    int result = selector_init(&selector, tree->profile, selection);
    for (uint32_t id = 0; id < profile_sizes(tree->profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(tree->profile, id);
        if (selector_takes(&selector, sample->bucket, sample->labels) &&
            profile_subject(tree->profile, sample) == SUBJECT_WORK) {
            result = call_tree_add_total(tree, totals, sample, group_key, false);
            coverage_add(coverage, profile_bucket(tree->profile, sample->bucket),
                         sample->values[METRIC_COUNT]);
        }
    }
    selector_free(&selector);
    return result;
}

int flame_build(struct flame *flame, const struct profile *profile, const struct selection *selection,
                const struct flame_shape *shape) {
    struct call_tree *tree = call_tree_new(profile, VIEW_DEFAULT);
    *flame = (struct flame){.tree = tree};
    // No stack begins with an empty marker, so all nodes from the root on are new.
    uint32_t root = tree ? call_tree_descend_to_marker(tree, 0, "") : NO_ID;
    struct table totals = {0};
    struct coverage_tally coverage = {0};
    int result = root == NO_ID ? -ENOMEM : total_work(tree, &totals, selection, shape->group_key, &coverage);
    for (uint32_t id = 0; id < totals.count && result == 0; id++) {
        struct call_total *total = table_row(&totals, id);
        total->node = place(tree, root, total, shape); // it is looked up no more
        result = total->node == NO_ID ? -ENOMEM : 0;
    }
    struct branch *branches = result == 0 ? calloc(tree->nodes.count - root, sizeof *branches) : NULL;
    for (uint32_t id = 0; branches && id < totals.count; id++) {
        const struct call_total *total = table_row(&totals, id);
        add_values(branches[total->node - root].values, total->values);
    }
    result = branches ? keep_heaviest(flame, branches, root, shape->max_nodes) : -ENOMEM;
    flame->coverage = coverage_of(&coverage);
    free(branches);
    table_clear(&totals);
    return result;
}

void flame_free(struct flame *flame) {
    free(flame->nodes);
    call_tree_free(flame->tree);
    *flame = (struct flame){0};
}
