#include "json_builder.h"
#include "report.h"

enum { SUMMARY_VERSION = 1 };

static void set_int(struct json_builder *builder, json_t *object, const char *key, int64_t value) {
    json_builder_set(builder, object, key, json_integer(value));
}

static json_t *set_totals(struct json_builder *builder, json_t *root, const struct summary *summary,
                          const struct summary_part *part) {
    const struct summary_totals *totals = &part->totals;
    json_t *object = json_builder_set(builder, root, "totals", json_object());
    set_int(builder, object, "kernels", totals->kernels);
    set_int(builder, object, "kernel_ns", totals->kernel_ns);
    set_int(builder, object, "copies", totals->copies);
    set_int(builder, object, "copy_ns", totals->copy_ns);
    set_int(builder, object, "copy_bytes", totals->copy_bytes);
    set_int(builder, object, "memsets", totals->memsets);
    set_int(builder, object, "memset_ns", totals->memset_ns);
    set_int(builder, object, "memset_bytes", totals->memset_bytes);
    set_int(builder, object, "unattributed", totals->unattributed);
    set_int(builder, object, "other", totals->other);
    if (summary->metric == METRIC_FOLDED)
        set_int(builder, object, "folded", part->total);
    return object;
}

static void set_rows(struct json_builder *builder, json_t *root, const char *key,
                     const struct summary *summary, const struct summary_rows *ranked) {
    json_t *array = json_builder_set(builder, root, key, json_array());
    for (size_t i = 0; i < ranked->count; i++) {
        const struct summary_row *row = &ranked->rows[i];
        json_t *object = json_builder_append(builder, array, json_pack("{ss}", "name", row->name));
        if (summary->metric == METRIC_FOLDED) {
            set_int(builder, object, "folded", row->value);
            continue;
        }
        if (row->frame && *row->frame->file)
            json_builder_set(builder, object, "file", json_string(row->frame->file));
        if (row->frame && row->frame->line)
            set_int(builder, object, "line", row->frame->line);
        set_int(builder, object, "total_ns", row->value);
        set_int(builder, object, "calls", row->calls);
        set_int(builder, object, "min_ns", row->min_ns);
        set_int(builder, object, "max_ns", row->max_ns);
        set_int(builder, object, "bytes", row->bytes);
    }
}

static void set_tables(struct json_builder *builder, json_t *object, const struct summary *summary,
                       const struct summary_part *part) {
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
        if (kind != ROW_LEAF || summary->metric == METRIC_FOLDED)
            set_rows(builder, object, row_kind_names[kind], summary, &part->tables[kind]);
}

static void set_groups(struct json_builder *builder, json_t *root, const struct summary *summary) {
    json_builder_set(builder, root, "group_by", json_string(summary->group_key));
    json_t *array = json_builder_set(builder, root, "groups", json_array());
    for (const struct summary_part *part = summary->groups; part < summary->groups + summary->group_count;
         part++) {
        json_t *object = json_builder_append(builder, array, json_pack("{ss?}", "value", part->label_value));
        set_totals(builder, object, summary, part);
        set_tables(builder, object, summary, part);
    }
}

static void set_processes(struct json_builder *builder, json_t *root, const struct profile *profile) {
    json_t *array = json_builder_set(builder, root, "processes", json_array());
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const struct process *process = profile_process(profile, id);
        json_builder_append(builder, array,
                            json_pack("{ss ss sI ss sI sb}", "id", process->id, "host", process->host, "pid",
                                      (json_int_t)process->pid, "command", process->command, "recorded_ns",
                                      (json_int_t)process->recorded_ns, "complete", process->complete));
    }
}

static void set_gpus(struct json_builder *builder, json_t *root, const struct summary *summary) {
    json_t *array = json_builder_set(builder, root, "gpus", json_array());
    for (size_t i = 0; i < summary->gpu_count; i++) {
        const struct summary_gpu *gpu = &summary->gpus[i];
        json_builder_append(builder, array,
                            json_pack("{ss ss ss? sI sI}", "uuid", gpu->uuid, "name", gpu->name, "process",
                                      gpu->process ? gpu->process->id : NULL, "busy_ns",
                                      (json_int_t)gpu->busy_ns, "span_ns", (json_int_t)gpu->span_ns));
    }
}

int report_write_json(FILE *out, const struct profile *profile, const struct summary *summary) {
    struct json_builder builder = {0};
    json_t *root = json_pack("{ss si}", "format", "cuflame-summary", "version", SUMMARY_VERSION);
    set_int(&builder, set_totals(&builder, root, summary, &summary->whole), "dropped",
            profile_dropped(profile));
    json_builder_set_losses(&builder, root, profile);
    set_processes(&builder, root, profile);
    set_gpus(&builder, root, summary);
    set_tables(&builder, root, summary, &summary->whole);
    if (summary->group_key)
        set_groups(&builder, root, summary);
    return json_builder_finish(&builder, root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
}
