#include "python-shim/native/query_json.h"

#include "exporters/profile_json/profile_json.h"
#include "exporters/report/estimate.h"

int query_json_write_flame(FILE *out, const struct profile *profile, const struct selection *selection,
                           const struct flame_shape *shape) {
    struct flame flame;
    struct json_writer *json =
        &(struct json_writer){out, .failed = flame_build(&flame, profile, selection, shape) < 0};
    json_writer_open(json, NULL, '[');
    for (const struct flame_node *node = flame.nodes; node != flame.nodes + flame.count; node++) {
        json_writer_open(json, NULL, '[');
        json_writer_int(json, NULL, (int32_t)node->parent);
        json_writer_string(json, NULL, frame_kind_names[node->frame.kind]);
        json_writer_string(json, NULL, node->frame.name);
        json_writer_string(json, NULL, node->frame.file);
        json_writer_int(json, NULL, node->frame.line);
        json_writer_bool(json, NULL, node->is_users);
        for (enum metric metric = METRIC_GPU_TIME; metric <= METRIC_BYTES; metric++)
            json_writer_int(json, NULL, node->values[metric]);
        if (node == flame.nodes)
            json_writer_string(json, NULL, estimate_describe(flame.coverage, NULL).text);
        json_writer_close(json, ']');
    }
    json_writer_close(json, ']');
    flame_free(&flame);
    return json_writer_finish(json);
}

int query_json_write_groups(FILE *out, const struct profile *profile, const struct selection *selection,
                            const struct grouping *grouping) {
    struct table groups;
    struct json_writer *json =
        &(struct json_writer){out, .failed = groups_build(&groups, profile, selection, grouping) < 0};
    json_writer_open(json, NULL, '{');
    json_writer_open(json, "groups", '[');
    for (uint32_t id = 0; id < groups.count; id++) {
        const struct group *group = table_row(&groups, id);
        json_writer_open(json, NULL, '[');
        for (size_t i = 0; i < MAX_GROUP_KEYS; i++)
            json_writer_optional(json, NULL, group->label_values[i]);
        json_writer_int(json, NULL, profile_bucket(profile, group->bucket)->start_ns);
        json_writer_int(json, NULL, profile_bucket(profile, group->bucket)->width_ns);
        json_writer_string(json, NULL, frame_kind_names[group->kind]);
        json_writer_int(json, NULL, group->values[subject_time(frame_kind_subject(group->kind))]);
        json_writer_int(json, NULL, group->values[METRIC_COUNT]);
        json_writer_int(json, NULL, group->values[group->kind == FRAME_CALL ? METRIC_ALLOC : METRIC_BYTES]);
        json_writer_optional(json, NULL, group->moved_by);
        json_writer_real(json, NULL, coverage_of(&group->coverage));
        json_writer_close(json, ']');
    }
    json_writer_close(json, ']');
    table_clear(&groups);
    profile_json_write_losses(json, profile);
    json_writer_close(json, '}');
    return json_writer_finish(json);
}
