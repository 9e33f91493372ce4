#include "stackmerge/analysis/attribution/layer_rows.h"

#include "base/text.h"
#include "stackmerge/model/module_frame.h"

static void describe(char *note, size_t size, const struct module_tree *tree,
                     const struct module_node *node) {
    const struct module_group *group = module_tree_group(tree, node->group);
    if (node->frame && *node->path)
        text_append(note, size, "%s", module_class(node->frame).text);
    const char *comma = *note ? ", " : "";
    if (node->stands_apart && !node->ns[1] && node->ns[0] && group->median_ns > 0)
        text_append(note, size, "%s%.*f times its siblings' median", comma,
                    node->ns[0] / 10 < group->median_ns, (double)node->ns[0] / (double)group->median_ns);
    else if (!node->stands_apart && !group->has_folded && group->count - group->count_apart > 1)
        text_append(note, size, "%s%s%u of them", comma, group->count_apart ? "the other " : "",
                    group->count - group->count_apart);
    if (node->stands_apart ? node->holds_apart : group->holds_apart && !group->is_split)
        text_append(note, size, "%swithout what has its own row", *note ? ", " : "");
}

uint32_t layer_row_of(struct rows *rows, uint32_t stack) {
    const struct module_tree *tree = &rows->modules;
    uint32_t id = module_tree_node_of(tree, rows->profile, rows->parts[stack]);
    if (id == NO_ID)
        return rows_intern(rows, ROW_LAYER,
                           rows->parts[stack].optimizer ? OPTIMIZER_NAME : "[outside any module]", NULL);
    const struct module_group *group = NULL;
    if (module_tree_node(tree, id)->apart == NO_ID) {
        uint32_t row_group = module_tree_row_group(tree, id);
        group = module_tree_group(tree, row_group);
        while (module_tree_node(tree, id)->group != row_group)
            id = module_tree_node(tree, id)->parent;
    }
    const struct module_node *node = module_tree_node(tree, group ? id : module_tree_node(tree, id)->apart);
    const char *path = group && group->count - group->count_apart > 1 ? group->path : node->path;
    bool names_model = !*path || tree->model_count > 1 || strchr("*0123456789", *path);
    char name[3 * MAX_MODULE_NAME] = "";
    TEXT_APPEND(name, "%s%s%s%s", names_model ? node->model : "", names_model && *path ? ": " : "", path,
                group && group->is_split ? " itself" : "");
    char note[MAX_MODULE_NAME] = "";
    describe(note, sizeof note, tree, node);
    // Layers of two classes may fold to one path.
    const char *kept = string_table_text(&rows->names, string_table_intern(&rows->names, note));
    struct row key = {string_table_text(&rows->names, string_table_intern(&rows->names, name)), kept,
                      ROW_LAYER, NULL, kept};
    uint32_t row = key.name && kept ? table_intern(&rows->table, &key) : NO_ID;
    if (row != NO_ID)
        *(struct row *)table_row(&rows->table, row) = key;
    return row;
}
