#include "stackmerge/view/module_view.h"

#include "base/text.h"
#include "stackmerge/model/module_frame.h"
#include "stackmerge/view/module_tree.h"

#include <stdlib.h>

enum shown_as { AS_USUAL, AS_BACKWARD, AS_OPTIMIZER };

struct module_view {
    const struct profile *profile;
    struct stack_part *parts;
    struct module_tree tree;
    uint8_t *shown_as;     // by frame
    uint32_t *node_frames; // by node; 0 for one that has none
};

struct module_view *module_view_new(const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    struct module_view *view = calloc(1, sizeof *view);
    if (!view)
        return NULL;
    *view = (struct module_view){profile, stack_parts_new(profile), .shown_as = calloc(sizes.frames, 1)};
    if (view->parts && view->shown_as && module_tree_build(&view->tree, profile, view->parts) == 0)
        view->node_frames = calloc((size_t)view->tree.nodes.count + 1, sizeof *view->node_frames);
    if (!view->node_frames) {
        module_view_free(view);
        return NULL;
    }
    for (uint32_t id = sizes.frames; id-- > 0;)
        if (view->tree.by_frame[id] != NO_ID)
            view->node_frames[view->tree.by_frame[id]] = id;
    for (uint32_t id = 0; id < sizes.stacks; id++) {
        view->shown_as[view->parts[id].backward] = AS_BACKWARD;
        view->shown_as[view->parts[id].optimizer] = AS_OPTIMIZER;
    }
    view->shown_as[0] = AS_USUAL;
    return view;
}

void module_view_free(struct module_view *view) {
    if (!view)
        return;
    module_tree_free(&view->tree);
    free(view->parts);
    free(view->shown_as);
    free(view->node_frames);
    free(view);
}

// A layer keeps its number if it, or a part of it, stands apart.
static void fold_path(const struct module_tree *tree, uint32_t id, struct module_name *path) {
    struct module_name rest = {""};
    *path = rest;
    for (const struct module_node *node = module_tree_node(tree, id); node->parent != NO_ID;
         node = module_tree_node(tree, node->parent)) {
        const struct module_group *group = module_tree_group(tree, node->group);
        const char *above = module_tree_node(tree, node->parent)->path;
        bool folds = group->is_numbered && !node->stands_apart && !node->holds_apart;
        *path->text = '\0';
        TEXT_APPEND(path->text, "%s%s%s", folds ? group->stem : node->path + strlen(above) + (*above != '\0'),
                    *rest.text ? "." : "", rest.text);
        rest = *path;
    }
}

char *module_view_name(const struct module_view *view, uint32_t frame) {
    const struct frame *own = profile_frame(view->profile, frame);
    if (view->shown_as[frame] && strcmp(own->name, MARKER_RECOMPUTED) != 0)
        return strdup(view->shown_as[frame] == AS_BACKWARD ? "[backward]" : OPTIMIZER_NAME);
    uint32_t node = view->tree.by_frame[frame];
    if (node == NO_ID)
        return NULL;
    struct module_name path;
    fold_path(&view->tree, node, &path);
    char *name;
    return asprintf(&name, "%s%s", path.text, own->name + module_path_length(own)) < 0 ? NULL : name;
}

size_t module_view_stack(const struct module_view *view, uint32_t stack, uint32_t user_frame,
                         uint32_t *path) {
    struct stack_part part = view->parts[stack];
    const struct module_tree *tree = &view->tree;
    size_t depth = 0;
    // From the inside out.
    if (stack != ROOT_STACK && profile_stack(view->profile, stack)->frame != user_frame)
        path[depth++] = profile_stack(view->profile, stack)->frame;
    if (part.backward)
        path[depth++] = part.backward;
    if (!part.module && (part.optimizer || user_frame != NO_ID))
        path[depth++] = part.optimizer ? part.optimizer : user_frame;
    for (uint32_t node = module_tree_node_of(tree, view->profile, part); node != NO_ID;
         node = module_tree_node(tree, node)->parent)
        if (view->node_frames[node])
            path[depth++] = view->node_frames[node];
    for (size_t i = 0; i < depth / 2; i++) {
        uint32_t frame = path[i];
        path[i] = path[depth - 1 - i];
        path[depth - 1 - i] = frame;
    }
    return depth;
}
