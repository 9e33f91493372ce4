#include "stackmerge/view/module_tree.h"

#include "stackmerge/model/module_frame.h"
#include "stackmerge/model/reading_labels.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

// As parts of the whole: the least excess that counts, the same in a diff, and the groups that are split.
enum { LEAST_EXCESS = 100, LEAST_CHANGE = 400, SPLIT_IF_DEEP = 5, SPLIT_ALWAYS = 2 };

enum { MAX_DEPTH = 24 }; // the rest of a path is one part

static const char *keep(struct module_tree *tree, const char *text) {
    return string_table_text(&tree->names, string_table_intern(&tree->names, text));
}

static uint32_t add_node(struct module_tree *tree, const char *model, const char *path, uint32_t parent) {
    struct module_node node = {model, keep(tree, path), parent, .apart = NO_ID};
    uint32_t known = tree->nodes.count;
    uint32_t id = node.path ? table_intern(&tree->nodes, &node) : NO_ID;
    if (id == known)
        *module_tree_node(tree, id) = node;
    if (id == known && parent != NO_ID)
        module_tree_node(tree, parent)->child_count++;
    return id;
}

static uint32_t add_frame(struct module_tree *tree, const struct frame *frame) {
    char path[MAX_MODULE_NAME];
    (void)snprintf(path, sizeof path, "%.*s", (int)module_path_length(frame), frame->name);
    uint32_t id = add_node(tree, frame->file, "", NO_ID);
    for (size_t end = 1, length = strlen(path), depth = 0; end <= length && id != NO_ID; end++) {
        if (end < length && (path[end] != '.' || ++depth >= MAX_DEPTH))
            continue;
        path[end] = '\0';
        id = add_node(tree, frame->file, path, id);
        path[end] = '.';
    }
    if (id != NO_ID && !module_tree_node(tree, id)->frame)
        module_tree_node(tree, id)->frame = frame;
    return id;
}

static const char *last_part(const char *path) {
    return strrchr(path, '.') ? strrchr(path, '.') + 1 : path;
}

static bool join_group(struct module_tree *tree, uint32_t id) {
    struct module_node *node = module_tree_node(tree, id);
    char stem[MAX_MODULE_NAME];
    (void)snprintf(stem, sizeof stem, "%s", node->parent == NO_ID ? node->model : last_part(node->path));
    // Within a layer, flax's Dense_0 and Dense_1 have different roles.
    bool is_in_a_layer =
        node->parent != NO_ID && strpbrk(module_tree_node(tree, node->parent)->path, "0123456789");
    char *number = strrchr(stem, '_') && !is_in_a_layer ? strrchr(stem, '_') + 1 : stem;
    if (node->parent != NO_ID && *number && !number[strspn(number, "0123456789")])
        memcpy(number, "*", sizeof "*");
    struct module_group key = {
        node->parent == NO_ID ? NO_ID : module_tree_node(tree, node->parent)->group,
        string_table_intern(&tree->names,
                            node->frame ? node->frame->name + module_path_length(node->frame) : ""),
        keep(tree, stem), .first = id};
    uint32_t known = tree->groups.count;
    node->group = key.stem ? table_intern(&tree->groups, &key) : NO_ID;
    if (node->group == NO_ID)
        return false;
    struct module_group *group = module_tree_group(tree, node->group);
    if (node->group == known)
        *group = key;
    group->count++;
    group->has_folded = group->has_folded || strchr(node->path, '*');
    group->is_numbered =
        group->is_numbered ||
        strcmp(last_part(node->path), last_part(module_tree_node(tree, group->first)->path)) != 0;
    return true;
}

static bool name_group(struct module_tree *tree, struct module_group *group) {
    const char *own = module_tree_node(tree, group->first)->path;
    const char *above = group->parent == NO_ID ? "" : module_tree_group(tree, group->parent)->path;
    char path[2 * MAX_MODULE_NAME];
    (void)snprintf(path, sizeof path, "%s%s%s", above, *above ? "." : "",
                   group->is_numbered ? group->stem : last_part(own));
    group->path = group->count == 1 ? own : keep(tree, path);
    return group->path != NULL;
}

struct totals {
    int64_t ns;
    bool is_diff;
};

static struct totals add_times(struct module_tree *tree, const struct profile *profile,
                               const struct stack_part *parts, bool is_steady) {
    struct totals totals = {0};
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        int64_t ns = sample->values[METRIC_GPU_TIME];
        if (!ns || (is_steady && profile_label_value(profile, sample->labels, PHASE_KEY)))
            continue;
        const char *side = profile_label_value(profile, sample->labels, DIFF_KEY);
        totals = (struct totals){totals.ns + ns, totals.is_diff || side};
        for (uint32_t node = module_tree_node_of(tree, profile, parts[sample->subject]); node != NO_ID;
             node = module_tree_node(tree, node)->parent)
            module_tree_node(tree, node)->ns[side && strcmp(side, DIFF_LATER) == 0] += ns;
    }
    return totals;
}

struct member {
    uint32_t group, node;
    int64_t value;
};

static int by_group_then_value(const void *left, const void *right) {
    const struct member *a = left;
    const struct member *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static bool is_far(const struct module_node *node, int64_t excess_ns, int64_t median_ns,
                   struct totals totals) {
    if (totals.is_diff)
        return llabs(excess_ns) >= MAX(node->ns[0] / 10, totals.ns / 2 / LEAST_CHANGE);
    return llabs(excess_ns) >= MAX(median_ns / (excess_ns > 0 ? 2 : 3), totals.ns / LEAST_EXCESS);
}

static bool find_excesses(struct module_tree *tree, struct totals totals) {
    struct member *members = calloc(tree->nodes.count, sizeof *members);
    for (uint32_t id = 0; members && id < tree->nodes.count; id++) {
        const struct module_node *node = module_tree_node(tree, id);
        members[id] =
            (struct member){node->group, id, totals.is_diff ? node->ns[1] - node->ns[0] : node->ns[0]};
    }
    if (!members)
        return false;
    qsort(members, tree->nodes.count, sizeof *members, by_group_then_value);
    for (const struct member *first = members, *end; first < members + tree->nodes.count; first = end) {
        struct module_group *group = module_tree_group(tree, first->group);
        end = first + group->count;
        int64_t lower = first[(group->count - 1) / 2].value;
        int64_t upper = first[group->count / 2].value;
        group->median_ns = llabs(lower) < llabs(upper) ? lower : upper;
        for (const struct member *member = first; member < end; member++) {
            struct module_node *node = module_tree_node(tree, member->node);
            int64_t excess_ns = member->value - group->median_ns;
            node->excess_ns =
                !group->has_folded && is_far(node, excess_ns, group->median_ns, totals) ? excess_ns : 0;
            node->stands_apart = node->excess_ns && node->frame;
        }
    }
    free(members);
    return true;
}

// The parts of a module that stands apart mostly differ from their siblings just as it does.
static bool outweighs_its_list(const struct module_tree *tree, const struct module_node *node) {
    const struct module_node *list = module_tree_node(tree, node->parent);
    double own = (double)llabs(node->ns[1] - node->ns[0]);
    double others = (double)llabs(list->ns[1] - list->ns[0]) - own;
    return list->child_count > 2 && own * (list->child_count - 1) >= 2 * others;
}

// Of a layer whose MLP is too wide, it is the MLP that stands apart.
static void set_apart(struct module_tree *tree) {
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        const struct module_node *node = module_tree_node(tree, id);
        struct module_node *parent = node->parent == NO_ID ? NULL : module_tree_node(tree, node->parent);
        if (parent && (node->excess_ns > 0) == (parent->excess_ns > 0) &&
            llabs(node->excess_ns) > llabs(parent->excess_ns) / 5 * 4)
            parent->stands_apart = false;
    }
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        struct module_node *node = module_tree_node(tree, id);
        uint32_t above = node->parent == NO_ID ? NO_ID : module_tree_node(tree, node->parent)->apart;
        struct module_group *group = module_tree_group(tree, node->group);
        node->stands_apart =
            node->stands_apart && (above == NO_ID || (group->is_numbered && outweighs_its_list(tree, node)));
        node->apart = node->stands_apart ? id : above;
        group->count_apart += node->apart != NO_ID;
        group->ns += node->apart == NO_ID ? node->ns[0] + node->ns[1] : 0;
        for (uint32_t at = node->parent; node->stands_apart && at != NO_ID;
             at = module_tree_node(tree, at)->parent) {
            group = module_tree_group(tree, module_tree_node(tree, at)->group);
            module_tree_node(tree, at)->holds_apart = true;
            group->ns -= above == NO_ID ? node->ns[0] + node->ns[1] : 0;
            group->holds_apart = group->holds_apart || above == NO_ID;
        }
    }
}

static void split_groups(struct module_tree *tree, int64_t total_ns) {
    for (uint32_t id = tree->groups.count; id-- > 0;) {
        struct module_group *group = module_tree_group(tree, id);
        bool only_holds = !module_tree_node(tree, group->first)->frame;
        group->is_split =
            group->height &&
            (only_holds || group->ns >= total_ns / (group->height > 1 ? SPLIT_IF_DEEP : SPLIT_ALWAYS));
        if (group->parent != NO_ID)
            module_tree_group(tree, group->parent)->height =
                MAX(module_tree_group(tree, group->parent)->height, group->height + 1);
        else
            tree->model_count += group->height > 0;
    }
}

int module_tree_build(struct module_tree *tree, const struct profile *profile,
                      const struct stack_part *parts) {
    uint32_t frames = profile_sizes(profile).frames;
    *tree = (struct module_tree){.by_frame = malloc(frames * sizeof *tree->by_frame)};
    string_table_init(&tree->names, SIZE_MAX);
    table_init(&tree->nodes, offsetof(struct module_node, parent), sizeof(struct module_node), NO_ID);
    table_init(&tree->groups, offsetof(struct module_group, path), sizeof(struct module_group), NO_ID);
    bool going = tree->by_frame != NULL;
    for (uint32_t id = 0; going && id < frames; id++) {
        const struct frame *frame = profile_frame(profile, id);
        tree->by_frame[id] = frame->kind == FRAME_MODULE ? add_frame(tree, frame) : NO_ID;
        going = frame->kind != FRAME_MODULE || tree->by_frame[id] != NO_ID;
    }
    for (uint32_t id = 0; going && id < tree->nodes.count; id++)
        going = join_group(tree, id);
    for (uint32_t id = 0; going && id < tree->groups.count; id++)
        going = name_group(tree, module_tree_group(tree, id));
    if (!going || !tree->nodes.count)
        return going ? 0 : -ENOMEM;
    struct totals totals = add_times(tree, profile, parts, true);
    totals = totals.ns ? totals : add_times(tree, profile, parts, false);
    if (!find_excesses(tree, totals))
        return -ENOMEM;
    set_apart(tree);
    split_groups(tree, totals.ns);
    return 0;
}

void module_tree_free(struct module_tree *tree) {
    string_table_clear(&tree->names);
    table_clear(&tree->nodes);
    table_clear(&tree->groups);
    free(tree->by_frame);
}

uint32_t module_tree_node_of(const struct module_tree *tree, const struct profile *profile,
                             struct stack_part part) {
    return part.module ? tree->by_frame[profile_stack(profile, part.module)->frame] : NO_ID;
}

uint32_t module_tree_row_group(const struct module_tree *tree, uint32_t node) {
    uint32_t row = module_tree_node(tree, node)->group;
    for (uint32_t id = row; id != NO_ID; id = module_tree_group(tree, id)->parent)
        row = module_tree_group(tree, id)->is_split ? row : id;
    return row;
}
