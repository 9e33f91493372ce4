#include "stackmerge/view/flame.h"

#include "base/string_table.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/view/view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// In a path: the frames that were cut out.
#define GAP NO_ID

struct tally {
    int64_t ns, count, bytes;
};

struct grouped_stack {
    const char *group; // the key, with `stack`
    uint64_t stack;
    struct tally tally;
};

// Frames that look the same in the view are one node.
struct branch {
    uint32_t parent, name; // the key, with `file`
    const char *file;
    uint32_t depth;
    uint32_t kept;  // its place among the nodes, or 0
    uint32_t other; // the place of its [other] child, or 0
    struct flame_node node;
};

struct builder {
    const struct profile *profile;
    const struct flame_shape *shape;
    struct view *view;
    struct string_table names;
    struct table stacks, branches;
    struct coverage_tally coverage;
    uint32_t path[MAX_STACK_DEPTH];
};

static void add_tally(struct flame_node *node, struct tally tally) {
    node->ns += tally.ns;
    node->count += tally.count;
    node->bytes += tally.bytes;
}

static int group_stacks(struct builder *builder, const struct selection *selection) {
    const struct profile *profile = builder->profile;
    struct selector selector;
    int result = selector_init(&selector, profile, selection);
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (!selector_takes(&selector, sample->bucket, sample->labels) ||
            profile_subject(profile, sample) != SUBJECT_WORK)
            continue;
        struct grouped_stack key = {
            .group = profile_label_value(profile, sample->labels, builder->shape->group_key),
            .stack = sample->stack};
        uint32_t row = table_intern(&builder->stacks, &key);
        if (row == NO_ID) {
            result = -ENOMEM;
            break;
        }
        struct tally *tally = &((struct grouped_stack *)table_row(&builder->stacks, row))->tally;
        tally->ns += sample->values[METRIC_GPU_TIME];
        tally->count += sample->values[METRIC_COUNT];
        tally->bytes += sample->values[METRIC_BYTES];
        coverage_add(&builder->coverage, profile_bucket(profile, sample->bucket),
                     sample->values[METRIC_COUNT]);
    }
    selector_free(&selector);
    return result;
}

// Fills the path with at most `room` of the stack's visible frames. The innermost two always stay.
static size_t fit_path(struct builder *builder, uint32_t stack, size_t room) {
    const uint32_t *frames;
    size_t depth = view_stack(builder->view, stack, &frames);
    size_t excess = depth > room ? depth - room + 1 : 0;
    size_t kept = 0;
    size_t gap = 0;
    for (size_t i = 0; i < depth; i++) {
        if (excess && i + 2 < depth && !view_is_users(builder->view, frames[i])) {
            excess--;
            gap = kept;
        } else {
            builder->path[kept++] = frames[i];
        }
    }
    if (depth <= room)
        return kept;
    gap = excess ? (kept - excess) / 2 : gap;
    memmove(&builder->path[gap + 1], &builder->path[gap + excess], (kept - excess - gap) * sizeof *frames);
    builder->path[gap] = GAP;
    return kept - excess + 1;
}

static struct branch *branch_at(const struct builder *builder, uint32_t id) {
    return table_row(&builder->branches, id);
}

static uint32_t descend(struct builder *builder, uint32_t parent, const char *shown, struct flame_node node,
                        struct tally tally) {
    struct branch key = {parent, string_table_intern(&builder->names, shown), node.frame.file, .node = node};
    uint32_t known = builder->branches.count;
    uint32_t id = key.name == NO_ID ? NO_ID : table_intern(&builder->branches, &key);
    if (id == NO_ID)
        return NO_ID;
    if (id == known) {
        key.depth = id ? branch_at(builder, parent)->depth + 1 : 0;
        *branch_at(builder, id) = key;
    }
    add_tally(&branch_at(builder, id)->node, tally);
    return id;
}

static struct flame_node marker(const char *name) {
    return (struct flame_node){.frame = {name, "", 0, FRAME_MARKER}};
}

static int add_stack(struct builder *builder, const struct grouped_stack *stack) {
    const char *group = stack->group ? stack->group : builder->shape->without_group;
    add_tally(&branch_at(builder, 0)->node, stack->tally);
    uint32_t at = descend(builder, 0, group, marker(group), stack->tally);
    size_t depth = fit_path(builder, (uint32_t)stack->stack, builder->shape->max_depth - 1);
    for (size_t i = 0; i < depth && at != NO_ID; i++) {
        uint32_t frame = builder->path[i];
        struct flame_node node = marker(MARKER_TRUNCATED);
        const char *shown = node.frame.name;
        if (frame != GAP) {
            shown = view_name(builder->view, frame);
            node.frame = *profile_frame(builder->profile, frame);
            node.frame.name = node.frame.kind == FRAME_PYTHON ? node.frame.name : shown;
            node.is_users = view_is_users(builder->view, frame);
        }
        at = descend(builder, at, shown, node, stack->tally);
    }
    return at == NO_ID ? -ENOMEM : 0;
}

// A parent is never lighter than its child, so it comes first.
static int by_heaviest_then_outermost(const void *left, const void *right, void *builder) {
    const struct branch *a = branch_at(builder, *(const uint32_t *)left);
    const struct branch *b = branch_at(builder, *(const uint32_t *)right);
    if (a->node.ns != b->node.ns)
        return a->node.ns > b->node.ns ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a > b) - (a < b);
}

static int keep_heaviest(struct flame *flame, struct builder *builder) {
    uint32_t count = builder->branches.count;
    uint32_t *order = calloc(count, sizeof *order);
    size_t room = count < builder->shape->max_nodes ? count : builder->shape->max_nodes;
    flame->nodes = order ? calloc(2 * room + 1, sizeof *flame->nodes) : NULL;
    if (!flame->nodes) {
        free(order);
        return -ENOMEM;
    }
    for (uint32_t id = 0; id < count; id++)
        order[id] = id;
    qsort_r(order, count, sizeof *order, by_heaviest_then_outermost, builder);
    flame->nodes[flame->count++] = branch_at(builder, 0)->node;
    flame->nodes[0].parent = NO_ID;
    for (uint32_t i = 1; i < count; i++) {
        struct branch *branch = branch_at(builder, order[i]);
        struct branch *parent = branch_at(builder, branch->parent);
        if (i < room) {
            branch->kept = (uint32_t)flame->count;
            branch->node.parent = parent->kept;
            flame->nodes[flame->count++] = branch->node;
        } else if (parent->kept || branch->parent == 0) {
            if (!parent->other) {
                parent->other = (uint32_t)flame->count++;
                flame->nodes[parent->other] = marker(MARKER_OTHER);
                flame->nodes[parent->other].parent = parent->kept;
            }
            add_tally(&flame->nodes[parent->other],
                      (struct tally){branch->node.ns, branch->node.count, branch->node.bytes});
        }
    }
    free(order);
    return 0;
}

int flame_build(struct flame *flame, const struct profile *profile, const struct selection *selection,
                const struct flame_shape *shape) {
    *flame = (struct flame){.view = view_new(profile, VIEW_DEFAULT)};
    struct builder *builder = flame->view ? malloc(sizeof *builder) : NULL;
    if (!builder)
        return -ENOMEM;
    builder->profile = profile;
    builder->shape = shape;
    builder->view = flame->view;
    builder->coverage = (struct coverage_tally){0};
    string_table_init(&builder->names, SIZE_MAX);
    table_init(&builder->stacks, offsetof(struct grouped_stack, tally), sizeof(struct grouped_stack), NO_ID);
    table_init(&builder->branches, offsetof(struct branch, depth), sizeof(struct branch), NO_ID);
    int result = descend(builder, NO_ID, "", marker(""), (struct tally){0}) == NO_ID
                     ? -ENOMEM
                     : group_stacks(builder, selection);
    for (uint32_t id = 0; id < builder->stacks.count && result == 0; id++)
        result = add_stack(builder, table_row(&builder->stacks, id));
    if (result == 0)
        result = keep_heaviest(flame, builder);
    flame->coverage = coverage_of(&builder->coverage);
    string_table_clear(&builder->names);
    table_clear(&builder->stacks);
    table_clear(&builder->branches);
    free(builder);
    return result;
}

void flame_free(struct flame *flame) {
    free(flame->nodes);
    view_free(flame->view);
    *flame = (struct flame){0};
}
