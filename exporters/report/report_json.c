#include "base/decimal.h"
#include "base/rounding.h"
#include "exporters/report/findings_text.h"
#include "exporters/report/json_builder.h"
#include "exporters/report/report.h"
#include "stackmerge/timeline/exposure.h"

enum { SUMMARY_VERSION = 1 };

static void set_int(struct json_builder *builder, json_t *object, const char *key, int64_t value) {
    json_builder_set(builder, object, key, json_integer(value));
}

static void set_folded(struct json_builder *builder, json_t *object, const struct summary *summary,
                       int64_t value) {
    struct decimal count = {(uint64_t)value, -summary->folded_places};
    json_builder_set(builder, object, "folded",
                     decimal_places(count) ? json_real(decimal_value(count))
                                           : json_integer(decimal_times(count, 1)));
}

// A key is NULL for a figure that is left out.
static void set_tally(struct json_builder *builder, json_t *object, struct summary_tally tally,
                      const char *count, const char *ns, const char *bytes) {
    set_int(builder, object, count, tally.count);
    if (ns)
        set_int(builder, object, ns, tally.ns);
    if (bytes)
        set_int(builder, object, bytes, tally.bytes);
}

static json_t *set_totals(struct json_builder *builder, json_t *root, const struct summary *summary,
                          const struct summary_part *part) {
    const struct summary_totals *totals = &part->totals;
    json_t *object = json_builder_set(builder, root, "totals", json_object());
    set_tally(builder, object, totals->kernels, "kernels", "kernel_ns", NULL);
    set_tally(builder, object, totals->copies, "copies", "copy_ns", "copy_bytes");
    set_tally(builder, object, totals->memsets, "memsets", "memset_ns", "memset_bytes");
    set_tally(builder, object, totals->migrations, "migrations", "migration_ns", "migration_bytes");
    set_tally(builder, object, totals->spills, "spills", "spill_ns", "spill_bytes");
    set_tally(builder, object, totals->calls, "host_calls", "host_ns", NULL);
    set_tally(builder, object, totals->allocations, "allocations", NULL, "alloc_bytes");
    set_int(builder, object, "live_bytes", totals->live_bytes);
    set_int(builder, object, "idle_ns", totals->idle_ns);
    set_int(builder, object, "unattributed", totals->unattributed);
    set_int(builder, object, "other", totals->other);
    if (summary->metric == METRIC_FOLDED)
        set_folded(builder, object, summary, part->total);
    return object;
}

static void set_place(struct json_builder *builder, json_t *object, const struct frame *frame) {
    if (frame && *frame->file)
        json_builder_set(builder, object, "file", json_string(frame->file));
    if (frame && frame->line)
        set_int(builder, object, "line", frame->line);
}

static void set_figures(struct json_builder *builder, json_t *object, enum row_kind kind,
                        const struct summary_row *row) {
    int64_t total_ns = row->values[subject_time(row_kind_infos[kind].subject)];
    set_place(builder, object, row->frame);
    set_int(builder, object, "total_ns", total_ns);
    set_int(builder, object, "calls", row->calls);
    set_int(builder, object, "min_ns", row->durations.min);
    set_int(builder, object, "max_ns", row->durations.max);
    set_int(builder, object, "bytes", row->values[kind == ROW_ALLOCATION ? METRIC_ALLOC : METRIC_BYTES]);
    if (kind == ROW_ALLOCATION)
        set_int(builder, object, "live_bytes", row->values[METRIC_LIVE]);
    if (kind == ROW_RANGE) {
        set_int(builder, object, "mean_ns", row->calls ? total_ns / row->calls : 0);
        set_int(builder, object, "deviation_ns", durations_deviation(&row->durations, total_ns));
        set_int(builder, object, "gpu_ns", row->values[METRIC_GPU_TIME]);
    }
}

static void set_tables(struct json_builder *builder, json_t *root, const struct summary *summary,
                       const struct summary_part *part) {
    bool is_folded = summary->metric == METRIC_FOLDED;
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++) {
        if (kind == ROW_LEAF && !is_folded)
            continue;
        json_t *array = json_builder_set(builder, root, row_kind_infos[kind].name, json_array());
        for (size_t i = 0; i < part->tables[kind].count; i++) {
            const struct summary_row *row = &part->tables[kind].rows[i];
            json_t *object = json_builder_append(builder, array, json_pack("{ss}", "name", row->name));
            if (is_folded)
                set_folded(builder, object, summary, row->value);
            else
                set_figures(builder, object, kind, row);
        }
    }
}

static void set_findings(struct json_builder *builder, json_t *root, const struct summary *summary) {
    const struct findings *findings = &summary->findings;
    json_t *array = json_builder_set(builder, root, "findings", json_array());
    for (const struct finding *finding = findings->all; finding < findings->all + findings->count;
         finding++) {
        struct finding_text text = finding_describe(finding, findings);
        json_t *object =
            json_builder_append(builder, array,
                                json_pack("{ss ss sI sI ss ss ss}", "kind", finding_kind_names[finding->kind],
                                          "name", finding->line, "stake_ns", (json_int_t)finding->stake_ns,
                                          "count", (json_int_t)finding->count, "title", text.title,
                                          "evidence", text.evidence, "advice", text.advice));
        set_place(builder, object,
                  finding->row == NO_ID ? NULL : rows_at(&summary->rows, finding->row)->frame);
    }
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

static void set_exposure(struct json_builder *builder, json_t *gpu, const int64_t states[STATES]) {
    struct exposure exposure;
    exposure_build(&exposure, states);
    set_int(builder, gpu, "communication_ns", exposure.communication_ns);
    set_int(builder, gpu, "exposed_communication_ns", exposure.exposed_communication_ns);
    json_t *array = json_builder_set(builder, gpu, "exposed", json_array());
    for (const struct exposure_row *row = exposure.rows; row < exposure.rows + exposure.count; row++) {
        json_t *object = json_builder_append(builder, array, json_object());
        json_t *active = json_builder_set(builder, object, "active", json_array());
        for (unsigned activity = 0; activity < ACTIVITY_WAIT; activity++)
            if (row->state & STATE_OF(activity))
                json_builder_append(builder, active, json_string(exposure_keys[activity]));
        set_int(builder, object, "ns", row->ns[WAITS_HIDDEN]);
        set_int(builder, object, "with_waits_ns", row->ns[WAITS_COUNTED]);
    }
}

static void set_gpus(struct json_builder *builder, json_t *root, const struct summary *summary) {
    json_t *array = json_builder_set(builder, root, "gpus", json_array());
    for (uint32_t id = 0; id < summary->gpus.count; id++) {
        const struct gpu_use *use = table_row(&summary->gpus, id);
        json_t *object =
            json_builder_append(builder, array,
                                json_pack("{ss ss ss?}", "uuid", use->uuid ? use->uuid : "", "name",
                                          use->name, "process", use->process ? use->process->id : NULL));
        set_int(builder, object, "busy_ns", use->busy_ns);
        set_int(builder, object, "span_ns", use->span_ns);
        set_int(builder, object, "idle_ns", use->idle_ns);
        set_int(builder, object, "peak_bytes", use->peak_bytes);
        set_int(builder, object, "shared_with", (int64_t)use->sharers);
        set_exposure(builder, object, use->states);
    }
}

static void set_ranks(struct json_builder *builder, json_t *comparison, const struct rank_comparison *job) {
    json_t *array = json_builder_set(builder, comparison, "ranks", json_array());
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        json_t *object = json_builder_append(builder, array,
                                             json_pack("{ss sb sf}", "name", rank->name, "straggles",
                                                       rank->straggles, "weight", rank->weight));
        set_int(builder, object, "own_ns", rounded(rank->own_ns));
        set_int(builder, object, "median_ns", rounded(rank->median_ns));
        set_int(builder, object, "work_ns", rounded(rank->ns[USE_WORK]));
        set_int(builder, object, "idle_ns", rounded(rank->ns[USE_IDLE]));
        set_int(builder, object, "waiting_ns", rounded(rank_waiting_ns(rank)));
        set_int(builder, object, "one_off_ns", rounded(rank->ns[USE_ONE_OFF]));
    }
}

static void set_comparisons(struct json_builder *builder, json_t *root, const struct summary *summary) {
    const struct ranks *ranks = &summary->ranks;
    json_t *array = json_builder_set(builder, root, "comparisons", json_array());
    for (size_t i = 0; i < ranks->count; i++) {
        const struct rank_comparison *job = &ranks->jobs[i];
        json_t *comparison = json_builder_append(
            builder, array,
            json_pack("{ss ss? ss ss? sb sI}", "by", ranks->key, "job", job->job, "run", job->run,
                      "straggler", job->stragglers ? job->ranks->name : NULL, "counts_idle", job->counts_idle,
                      "left_out", (json_int_t)job->too_brief));
        set_ranks(builder, comparison, job);
        json_t *lines = json_builder_set(builder, comparison, "lines", json_array());
        for (size_t at = 0; at < job->line_count; at++) {
            const struct rank_line *line = &job->lines[at];
            const struct row *row = rows_at(&summary->rows, line->row);
            json_t *object = json_builder_append(
                builder, lines,
                json_pack("{ss ss}", "name", row->name, "metric",
                          metric_infos[line->use == USE_WORK ? METRIC_GPU_TIME : METRIC_IDLE].name));
            set_int(builder, object, "own_ns", rounded(line->ns));
            set_int(builder, object, "median_ns", rounded(line->median_ns));
            set_place(builder, object, row->frame);
        }
    }
}

int report_write_json(FILE *out, const struct profile *profile, const struct summary *summary) {
    struct json_builder builder = {0};
    json_t *root = json_pack("{ss si sf sb}", "format", "cuflame-summary", "version", SUMMARY_VERSION,
                             "coverage", summary->coverage, "estimated", summary->coverage < 1);
    set_int(&builder, set_totals(&builder, root, summary, &summary->whole), "dropped",
            profile_dropped(profile));
    set_int(&builder, root, "paused_ns", profile_paused_ns(profile));
    set_findings(&builder, root, summary);
    set_comparisons(&builder, root, summary);
    json_builder_set_losses(&builder, root, profile);
    set_processes(&builder, root, profile);
    set_gpus(&builder, root, summary);
    set_tables(&builder, root, summary, &summary->whole);
    if (summary->group_key)
        set_groups(&builder, root, summary);
    return json_builder_finish(&builder, root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
}
