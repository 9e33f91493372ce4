#include "stackmerge/view/call_tree.h"

#include "base/release.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct frame all_hidden = {"[hidden frames]", "", .kind = FRAME_MARKER};
static const struct frame marker = {"", "", .kind = FRAME_MARKER};

static uint32_t intern_frame(struct call_tree *tree, const char *name, const struct frame *frame,
                             bool is_users, bool has_line) {
    struct call_frame key = {string_table_text(&tree->names, string_table_intern(&tree->names, name)),
                             has_line ? frame->file : NULL, .kind = frame->kind};
    uint32_t id = key.name ? table_intern(&tree->frames, &key) : NO_ID;
    struct call_frame *row = id == NO_ID ? NULL : table_row(&tree->frames, id);
    if (row && !row->variants++) {
        row->frame = frame;
        row->is_users = is_users;
    }
    return id;
}

static struct call_node *node_at(const struct call_tree *tree, uint32_t id) {
    return table_row(&tree->nodes, id);
}

uint32_t call_tree_descend(struct call_tree *tree, uint32_t parent, uint32_t frame) {
    if (parent == NO_ID)
        return NO_ID;
    struct call_node node = {parent, frame, node_at(tree, parent)->depth + 1};
    uint32_t id = frame == NO_ID ? NO_ID : table_intern(&tree->nodes, &node);
    if (id != NO_ID)
        *node_at(tree, id) = node;
    return id;
}

uint32_t call_tree_descend_to_marker(struct call_tree *tree, uint32_t parent, const char *name) {
    return call_tree_descend(tree, parent, intern_frame(tree, name, &marker, false, false));
}

// `met` has each of the profile's frames' id here, plus 1.
static uint32_t add_stack(struct call_tree *tree, uint32_t stack, uint32_t *met) {
    const uint32_t *frames;
    size_t depth = view_stack(tree->view, stack, &frames);
    uint32_t node =
        depth ? 0
              : call_tree_descend(tree, 0, intern_frame(tree, all_hidden.name, &all_hidden, false, false));
    for (size_t i = 0; i < depth && node != NO_ID; i++) {
        uint32_t id = frames[i];
        if (!met[id])
            met[id] = 1 + intern_frame(tree, view_name(tree->view, id), profile_frame(tree->profile, id),
                                       view_is_users(tree->view, id), view_shows_line(tree->view, id));
        node = call_tree_descend(tree, node, met[id] - 1);
    }
    return node;
}

static int by_name(const void *left, const void *right) {
    const struct call_frame *a = *(const struct call_frame *const *)left;
    const struct call_frame *b = *(const struct call_frame *const *)right;
    int order = strverscmp(a->name, b->name);
    return order ? order : strcmp(a->frame->file, b->frame->file);
}

static bool rank_frames(struct call_tree *tree) {
    struct call_frame **order = (struct call_frame **)calloc((size_t)tree->frames.count + 1, sizeof *order);
    if (!order)
        return false;
    for (uint32_t id = 0; id < tree->frames.count; id++)
        order[id] = table_row(&tree->frames, id);
    qsort((void *)order, tree->frames.count, sizeof *order, by_name);
    for (uint32_t rank = 0; rank < tree->frames.count; rank++)
        order[rank]->rank = rank;
    free((void *)order);
    return true;
}

struct call_tree *call_tree_new(const struct profile *profile, enum view_kind kind) {
    struct call_tree *tree = malloc(sizeof *tree);
    if (!tree)
        return NULL;
    struct profile_sizes sizes = profile_sizes(profile);
    tree->profile = profile;
    tree->view = view_new(profile, kind);
    tree->node_by_stack = calloc(sizes.stacks, sizeof *tree->node_by_stack);
    string_table_init(&tree->names, SIZE_MAX);
    table_init(&tree->frames, offsetof(struct call_frame, frame), sizeof(struct call_frame), NO_ID);
    table_init(&tree->nodes, offsetof(struct call_node, depth), sizeof(struct call_node), NO_ID);
    uint32_t *met = calloc(sizes.frames, sizeof *met);
    bool going = met && tree->view && tree->node_by_stack &&
                 table_intern(&tree->nodes, &(struct call_node){NO_ID, NO_ID, 0}) == 0;
    for (uint32_t id = 0; id < sizes.samples && going; id++) {
        uint32_t stack = profile_sample(profile, id)->stack;
        if (!tree->node_by_stack[stack])
            tree->node_by_stack[stack] = add_stack(tree, stack, met);
        going = tree->node_by_stack[stack] != NO_ID;
    }
    free(met);
    if (going && rank_frames(tree))
        return tree;
    call_tree_free(tree);
    return NULL;
}

void call_tree_free(struct call_tree *tree) {
    if (!tree)
        return;
    view_free(tree->view);
    string_table_clear(&tree->names);
    table_clear(&tree->frames);
    table_clear(&tree->nodes);
    release(tree->node_by_stack);
    free(tree);
}

size_t call_tree_path(struct call_tree *tree, uint32_t node, const uint32_t **frames) {
    for (const struct call_node *at = node_at(tree, node); at->depth; at = node_at(tree, at->parent))
        tree->path[at->depth - 1] = at->frame;
    *frames = tree->path;
    return node_at(tree, node)->depth;
}

int call_tree_compare(const struct call_tree *tree, uint32_t a, uint32_t b) {
    const struct call_node *left = node_at(tree, a);
    const struct call_node *right = node_at(tree, b);
    int by_depth = (left->depth > right->depth) - (left->depth < right->depth);
    while (left->depth > right->depth)
        left = node_at(tree, left->parent);
    while (right->depth > left->depth)
        right = node_at(tree, right->parent);
    if (left == right)
        return by_depth;
    while (left->parent != right->parent) {
        left = node_at(tree, left->parent);
        right = node_at(tree, right->parent);
    }
    return call_tree_frame(tree, left->frame)->rank < call_tree_frame(tree, right->frame)->rank ? -1 : 1;
}

int call_tree_add_total(const struct call_tree *tree, struct table *totals, const struct sample *sample,
                        const char *group_key, bool by_labels) {
    size_t metrics = profile_sizes(tree->profile).measures[MEASURE_METRIC];
    if (!totals->row_size)
        table_init(totals, sizeof(struct call_total), sizeof(struct call_total) + metrics * sizeof(int64_t),
                   NO_ID);
    struct call_total key = {group_key ? profile_label_value(tree->profile, sample->labels, group_key) : NULL,
                             tree->node_by_stack[sample->stack],
                             .labels = by_labels ? sample->labels : NO_LABELS};
    uint32_t row = table_intern(totals, &key);
    if (row != NO_ID)
        sample_add_values(sample, ((struct call_total *)table_row(totals, row))->values, metrics);
    return row == NO_ID ? -ENOMEM : 0;
}

int call_tree_total(const struct call_tree *tree, struct table *totals, const char *group_key,
                    bool by_labels) {
    *totals = (struct table){0};
    for (uint32_t id = 0, count = profile_sizes(tree->profile).samples; id < count; id++)
        if (call_tree_add_total(tree, totals, profile_sample(tree->profile, id), group_key, by_labels) < 0)
            return -ENOMEM;
    // A free is below zero only if its allocation went under [other].
    for (uint32_t row = 0; row < totals->count; row++) {
        int64_t *values = ((struct call_total *)table_row(totals, row))->values;
        for (enum metric metric = METRIC_LIVE; metric < LEVELS_END; metric++)
            values[metric] = values[metric] > 0 ? values[metric] : 0;
    }
    return 0;
}

char *call_tree_group_name(const char *key, const char *value) {
    char *name;
    int length = value ? asprintf(&name, "%s=%s", key, value) : asprintf(&name, "[no %s]", key);
    return length < 0 ? NULL : name;
}
