#include "python-shim/native/query_json.h"

#include "exporters/report/estimate.h"
#include "exporters/report/json_builder.h"

int query_json_write_flame(FILE *out, const struct profile *profile, const struct selection *selection,
                           const struct flame_shape *shape) {
    struct flame flame;
    struct json_builder builder = {.failed = flame_build(&flame, profile, selection, shape) < 0};
    json_t *nodes = json_array();
    for (size_t i = 0; i < flame.count; i++) {
        const struct flame_node *node = &flame.nodes[i];
        json_t *row = json_builder_append(
            &builder, nodes,
            json_pack("[i s s s I b I I I]", (int)node->parent, frame_kind_names[node->frame.kind],
                      node->frame.name, node->frame.file, (json_int_t)node->frame.line, node->is_users,
                      (json_int_t)node->ns, (json_int_t)node->count, (json_int_t)node->bytes));
        if (i == 0)
            json_builder_append(&builder, row, json_string(estimate_describe(flame.coverage, NULL).text));
    }
    flame_free(&flame);
    return json_builder_finish(&builder, nodes, out, JSON_COMPACT);
}

int query_json_write_groups(FILE *out, const struct profile *profile, const struct selection *selection,
                            const struct grouping *grouping) {
    struct table groups;
    struct json_builder builder = {.failed = groups_build(&groups, profile, selection, grouping) < 0};
    json_t *root = json_object();
    json_t *rows = json_builder_set(&builder, root, "groups", json_array());
    for (uint32_t id = 0; id < groups.count; id++) {
        const struct group *group = table_row(&groups, id);
        const struct bucket *bucket = profile_bucket(profile, group->bucket);
        const int64_t *values = group->values;
        json_builder_append(
            &builder, rows,
            json_pack("[s? s? I I s I I I s? f]", group->label_values[0], group->label_values[1],
                      (json_int_t)bucket->start_ns, (json_int_t)bucket->width_ns,
                      frame_kind_names[group->kind],
                      (json_int_t)values[subject_time(frame_kind_subject(group->kind))],
                      (json_int_t)values[METRIC_COUNT],
                      (json_int_t)values[group->kind == FRAME_CALL ? METRIC_ALLOC : METRIC_BYTES],
                      group->moved_by, coverage_of(&group->coverage)));
    }
    table_clear(&groups);
    json_builder_set_losses(&builder, root, profile);
    return json_builder_finish(&builder, root, out, JSON_COMPACT);
}
