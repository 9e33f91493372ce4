#include "base/decimal.h"
#include "base/rounding.h"
#include "exporters/profile_json/profile_json.h"
#include "exporters/report/report_parts.h"
#include "stackmerge/model/module_frame.h"
#include "stackmerge/timeline/exposure.h"

#include <sys/param.h>

enum { SUMMARY_VERSION = 1 };

static void write_folded(struct json_writer *json, const struct summary *summary, int64_t value) {
    struct decimal count = {(uint64_t)value, -summary->folded_places};
    if (decimal_places(count))
        json_writer_real(json, "folded", decimal_value(count));
    else
        json_writer_int(json, "folded", decimal_times(count, 1));
}

// A key is NULL for a figure that is left out.
static void write_tally(struct json_writer *json, struct work_tally tally, const char *count, const char *ns,
                        const char *bytes) {
    json_writer_int(json, count, tally.count);
    if (ns)
        json_writer_int(json, ns, tally.ns);
    if (bytes)
        json_writer_int(json, bytes, tally.bytes);
}

static void write_efficiency(struct json_writer *json, const struct efficiency *efficiency, int64_t gpu_ns) {
    const double *of = efficiency->of;
    if (of[FLOPS] > 0) {
        json_writer_rounded(json, "flops", of[FLOPS]);
        json_writer_rounded(json, "counted_ns", of[COUNTED_NS]);
        if (of[UNRATED_FLOPS] <= 0)
            json_writer_rounded(json, "peak_ns", of[PEAK_NS]);
    }
    if (efficiency_is_mostly(efficiency, MEASURED_NS, gpu_ns)) {
        json_writer_rounded(json, "measured_ns", of[MEASURED_NS]);
        json_writer_rounded(json, "dram_bytes", of[DRAM_BYTES]);
        json_writer_real(json, "tensor_active", of[TENSOR_NS] / of[MEASURED_NS]);
    }
    for (enum efficiency_part part = UNDERFILLED_NS; part <= LOCAL_MEMORY_NS; part++)
        if (of[part] > 0)
            json_writer_rounded(json, efficiency_part_names[part], of[part]);
}

// Leaves their object open.
static void write_totals(struct json_writer *json, const struct summary *summary,
                         const struct summary_part *part) {
    const struct summary_totals *totals = &part->totals;
    json_writer_open(json, "totals", '{');
    write_tally(json, totals->kernels, "kernels", "kernel_ns", NULL);
    write_tally(json, totals->copies, "copies", "copy_ns", "copy_bytes");
    write_tally(json, totals->memsets, "memsets", "memset_ns", "memset_bytes");
    write_tally(json, totals->migrations, "migrations", "migration_ns", "migration_bytes");
    write_tally(json, totals->spills, "spills", "spill_ns", "spill_bytes");
    write_tally(json, totals->transfers, "transfers", "transfer_ns", "transfer_bytes");
    write_tally(json, totals->calls, "host_calls", "host_ns", NULL);
    write_tally(json, totals->allocations, "allocations", NULL, "alloc_bytes");
    json_writer_int(json, "live_bytes", totals->live_bytes);
    json_writer_int(json, "out_of_memory_errors", part->values[METRIC_OOM_ERRORS]);
    json_writer_int(json, "backward_ns", totals->backward_ns);
    json_writer_int(json, "idle_ns", totals->idle_ns);
    if (summary->coverage < 1) {
        json_writer_int(json, "gpu_margin_ns", part->margins[METRIC_GPU_TIME]);
        json_writer_int(json, "host_margin_ns", part->margins[METRIC_HOST_TIME]);
        json_writer_int(json, "idle_margin_ns", part->margins[METRIC_IDLE]);
    }
    json_writer_int(json, "unattributed", totals->unattributed);
    json_writer_int(json, "other", totals->other);
    write_efficiency(json, &part->efficiency, part->values[METRIC_GPU_TIME]);
    if (summary->metric == METRIC_FOLDED)
        write_folded(json, summary, part->total);
}

void report_write_place(struct json_writer *json, const struct report *report, const struct frame *frame) {
    if (frame && *frame->file)
        json_writer_string(json, "file", frame->file);
    if (frame && frame->line)
        json_writer_int(json, "line", frame->line);
    const char *source = source_text_of(report->source, frame);
    if (source)
        json_writer_string(json, "source", source);
}

static void write_module(struct json_writer *json, const struct frame *frame) {
    json_writer_string(json, "model", frame->file);
    json_writer_string(json, "class_name", module_class(frame).text);
}

static void write_figures(struct json_writer *json, const struct report *report, enum row_kind kind,
                          const struct summary_row *row) {
    int64_t total_ns = row->values[subject_time(row_kind_infos[kind].subject)];
    if (kind == ROW_MODULE)
        write_module(json, row->frame);
    else
        report_write_place(json, report, row->frame);
    json_writer_int(json, "total_ns", total_ns);
    if (row->margin)
        json_writer_int(json, "margin_ns", row->margin);
    if (kind == ROW_LINE || kind == ROW_MODULE)
        json_writer_int(json, "backward_ns", row->backward_ns);
    json_writer_int(json, "calls", row->calls);
    json_writer_int(json, "min_ns", row->durations.min);
    json_writer_int(json, "max_ns", row->durations.max);
    json_writer_int(json, "bytes",
                    row->values[kind == ROW_ALLOCATION   ? METRIC_ALLOC
                                : kind == ROW_COLLECTIVE ? METRIC_MESSAGE_BYTES
                                                         : METRIC_BYTES]);
    if (kind == ROW_COLLECTIVE && row->values[METRIC_BUS_BYTES] && !row->lacks_bus_bytes)
        json_writer_int(json, "bus_bytes", row->values[METRIC_BUS_BYTES]);
    if (row_kind_infos[kind].subject == SUBJECT_WORK)
        write_efficiency(json, &row->efficiency, total_ns);
    if (kind == ROW_KERNEL && row->frame && strcmp(row->frame->name, row->name) != 0)
        json_writer_string(json, "full_name", row->frame->name);
    if (kind == ROW_ALLOCATION)
        json_writer_int(json, "live_bytes", row->values[METRIC_LIVE]);
    if (kind == ROW_RANGE) {
        json_writer_int(json, "mean_ns", row->calls ? total_ns / row->calls : 0);
        json_writer_int(json, "deviation_ns", durations_deviation(&row->durations, total_ns));
        json_writer_int(json, "gpu_ns", row->values[METRIC_GPU_TIME]);
    }
}

static void write_tables(struct json_writer *json, const struct report *report,
                         const struct summary_part *part) {
    const struct summary *summary = &report->summary;
    bool is_folded = summary->metric == METRIC_FOLDED;
    for (enum row_kind kind = 0; kind < ROW_KINDS; kind++) {
        if ((kind == ROW_LEAF && !is_folded) || kind == ROW_LAYER)
            continue;
        json_writer_open(json, row_kind_infos[kind].name, '[');
        for (size_t i = 0; i < part->tables[kind].count; i++) {
            const struct summary_row *row = &part->tables[kind].rows[i];
            json_writer_open(json, NULL, '{');
            json_writer_string(json, "name", row->name);
            if (is_folded)
                write_folded(json, summary, row->value);
            else
                write_figures(json, report, kind, row);
            json_writer_close(json, '}');
        }
        json_writer_close(json, ']');
    }
}

static void write_tasks(struct json_writer *json, const struct report *report) {
    const struct tasks *tasks = report->tasks;
    json_writer_open(json, "tasks", '[');
    for (const struct task_row *task = tasks->all; task < tasks->all + tasks->count; task++) {
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", task_name(task));
        json_writer_int(json, "total_ns", task->gpu_ns);
        json_writer_int(json, "runs", task->runs);
        json_writer_int(json, "run_ns", task->run_ns);
        json_writer_int(json, "idle_ns", task->idle_ns);
        json_writer_int(json, "spill_ns", task->moves[MOVE_SPILL].ns);
        json_writer_int(json, "spill_bytes", task->moves[MOVE_SPILL].bytes);
        json_writer_int(json, "transfer_ns", task->moves[MOVE_TRANSFER].ns);
        json_writer_int(json, "transfer_bytes", task->moves[MOVE_TRANSFER].bytes);
        report_write_place(json, report, task->submitter);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    json_writer_open(json, "peers", '[');
    for (const struct task_row *peer = tasks->peers; peer < tasks->peers + tasks->peer_count; peer++) {
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", peer->name);
        json_writer_int(json, "total_ns", peer->gpu_ns);
        json_writer_int(json, "calls", peer->moves[MOVE_TRANSFER].count);
        json_writer_int(json, "bytes", peer->moves[MOVE_TRANSFER].bytes);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_steps(struct json_writer *json, const struct answer *answer) {
    if (answer->steps.count) {
        json_writer_open(json, "steps", '{');
        json_writer_int(json, "count", answer->steps.count);
        json_writer_int(json, "median_ns", answer->steps.median_ns);
        if (answer->steps.margin_ns)
            json_writer_int(json, "margin_ns", answer->steps.margin_ns);
        json_writer_int(json, "busy_ns", answer->steps.busy_ns);
        json_writer_close(json, '}');
    } else {
        json_writer_optional(json, "steps", NULL);
    }
    json_writer_open(json, "phases", '[');
    for (enum phase phase = 0; phase < SHOWN_PHASES; phase++) {
        if (!answer->phases[phase].total_ns && !answer->phases[phase].gpu_ns)
            continue;
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "kind", phase_names[phase]);
        json_writer_int(json, "total_ns", answer->phases[phase].total_ns);
        json_writer_int(json, "gpu_ns", answer->phases[phase].gpu_ns);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_findings(struct json_writer *json, const struct report *report) {
    const struct findings *findings = &report->answer.findings;
    json_writer_open(json, "findings", '[');
    for (const struct finding *finding = findings->all; finding < findings->all + findings->count;
         finding++) {
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "kind", finding_kind_infos[finding->kind].name);
        json_writer_string(json, "name", finding->name);
        json_writer_int(json, "stake_ns", finding->stake_ns);
        if (finding->margin_ns)
            json_writer_int(json, "margin_ns", finding->margin_ns);
        if (findings->steps)
            json_writer_int(json, "stake_per_step_ns", finding->stake_ns / findings->steps);
        json_writer_int(json, "count", finding->count);
        if (*finding->stake.text && finding->kind != FINDING_STUCK)
            json_writer_int(json, "bytes", finding->bytes);
        if (finding->bytes_per_second)
            json_writer_int(json, "bytes_per_second", finding->bytes_per_second);
        if (finding->kind == FINDING_LEAK)
            json_writer_int(json, "time_left_ns", finding->time_left_ns);
        json_writer_string(json, "title", finding->title);
        json_writer_string(json, "evidence", finding->evidence);
        json_writer_string(json, "advice", finding->advice);
        report_write_place(json, report, finding->frame);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_groups(struct json_writer *json, const struct report *report) {
    const struct summary *summary = &report->summary;
    json_writer_string(json, "group_by", summary->group_key);
    json_writer_open(json, "groups", '[');
    for (const struct summary_part *part = summary->groups; part < summary->groups + summary->group_count;
         part++) {
        json_writer_open(json, NULL, '{');
        json_writer_optional(json, "value", part->label_value);
        write_totals(json, summary, part);
        json_writer_close(json, '}');
        write_tables(json, report, part);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_processes(struct json_writer *json, const struct profile *profile) {
    json_writer_open(json, "processes", '[');
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const struct process *process = profile_process(profile, id);
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "id", process->id);
        json_writer_string(json, "host", process->host);
        json_writer_int(json, "pid", process->pid);
        json_writer_string(json, "command", process->command);
        json_writer_int(json, "recorded_ns", process->recorded_ns);
        json_writer_bool(json, "complete", process->complete);
        if (*process->hooks)
            json_writer_string(json, "hooks", process->hooks);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_exposure(struct json_writer *json, const int64_t states[STATES]) {
    struct exposure exposure;
    exposure_build(&exposure, states);
    json_writer_int(json, "communication_ns", exposure.communication_ns);
    json_writer_int(json, "exposed_communication_ns", exposure.exposed_communication_ns);
    json_writer_open(json, "exposed", '[');
    for (const struct exposure_row *row = exposure.rows; row < exposure.rows + exposure.count; row++) {
        json_writer_open(json, NULL, '{');
        json_writer_open(json, "active", '[');
        for (unsigned activity = 0; activity < ACTIVITY_WAIT; activity++)
            if (row->state & STATE_OF(activity))
                json_writer_string(json, NULL, exposure_keys[activity]);
        json_writer_close(json, ']');
        json_writer_int(json, "ns", row->ns[WAITS_HIDDEN]);
        json_writer_int(json, "with_waits_ns", row->ns[WAITS_COUNTED]);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_gpus(struct json_writer *json, const struct summary *summary) {
    json_writer_open(json, "gpus", '[');
    for (uint32_t id = 0; id < summary->gpus.count; id++) {
        const struct gpu_use *use = table_row(&summary->gpus, id);
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "uuid", use->uuid ? use->uuid : "");
        json_writer_string(json, "name", use->name);
        json_writer_optional(json, "process", use->process ? use->process->id : NULL);
        json_writer_int(json, "busy_ns", use->busy_ns);
        json_writer_int(json, "span_ns", use->span_ns);
        json_writer_int(json, "idle_ns", use->idle_ns);
        json_writer_int(json, "peak_bytes", use->peak_bytes);
        json_writer_bool(json, "peak_is_partial", use->partial_peaks > 0);
        json_writer_int(json, "reserved_bytes", MAX(use->peak_reserved, use->peak_bytes));
        json_writer_int(json, "memory_bytes", use->memory_bytes);
        json_writer_int(json, "shared_with", (int64_t)use->sharers);
        write_exposure(json, use->states);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_ranks(struct json_writer *json, const struct rank_comparison *job) {
    json_writer_open(json, "ranks", '[');
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", rank->name);
        json_writer_bool(json, "straggles", rank->straggles);
        json_writer_real(json, "weight", rank->weight);
        json_writer_int(json, "own_ns", rounded(rank->own_ns));
        json_writer_int(json, "median_ns", rounded(rank->median_ns));
        json_writer_int(json, "work_ns", rounded(rank->ns[USE_WORK]));
        json_writer_int(json, "idle_ns", rounded(rank->ns[USE_IDLE]));
        json_writer_int(json, "waiting_ns", rounded(rank_waiting_ns(rank)));
        json_writer_int(json, "one_off_ns", rounded(rank->ns[USE_ONE_OFF]));
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_comparisons(struct json_writer *json, const struct report *report) {
    const struct ranks *ranks = &report->answer.ranks;
    json_writer_open(json, "comparisons", '[');
    for (size_t i = 0; i < ranks->count; i++) {
        const struct rank_comparison *job = &ranks->jobs[i];
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "by", ranks->key);
        json_writer_optional(json, "job", job->job);
        json_writer_string(json, "run", job->run);
        json_writer_optional(json, "straggler", job->stragglers ? job->ranks->name : NULL);
        json_writer_bool(json, "counts_idle", job->counts_idle);
        json_writer_bool(json, "by_task", job->by_task);
        json_writer_int(json, "left_out", (int64_t)job->too_brief);
        write_ranks(json, job);
        json_writer_open(json, "lines", '[');
        for (size_t at = 0; at < job->line_count; at++) {
            const struct rank_line *line = &job->lines[at];
            const struct row *row = rows_at(&report->answer.rows, line->row);
            json_writer_open(json, NULL, '{');
            json_writer_string(json, "name", row->name);
            json_writer_string(json, "metric",
                               metric_infos[line->use == USE_WORK ? METRIC_GPU_TIME : METRIC_IDLE].name);
            json_writer_int(json, "own_ns", rounded(line->ns));
            json_writer_int(json, "median_ns", rounded(line->median_ns));
            report_write_place(json, report, row->frame);
            json_writer_close(json, '}');
        }
        json_writer_close(json, ']');
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

int report_write_json(FILE *out, const struct report *report) {
    const struct profile *profile = report->profile;
    const struct summary *summary = &report->summary;
    struct json_writer *json = &(struct json_writer){out, .is_pretty = true};
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "format", "cuflame-summary");
    json_writer_int(json, "version", SUMMARY_VERSION);
    json_writer_real(json, "coverage", summary->coverage);
    json_writer_bool(json, "estimated", summary->coverage < 1);
    write_totals(json, summary, &summary->whole);
    json_writer_int(json, "dropped", profile_dropped(profile));
    json_writer_close(json, '}');
    json_writer_int(json, "paused_ns", profile_paused_ns(profile));
    json_writer_int(json, "recording_cost_ns", profile_series_total(profile, SERIES_RECORDING_COST));
    json_writer_int(json, "standing_cost_ns", profile_series_total(profile, SERIES_STANDING_COST));
    write_steps(json, &report->answer);
    write_findings(json, report);
    write_comparisons(json, report);
    profile_json_write_losses(json, profile);
    write_processes(json, profile);
    write_gpus(json, summary);
    report_write_peak(json, report);
    write_tasks(json, report);
    write_tables(json, report, &summary->whole);
    if (summary->group_key)
        write_groups(json, report);
    json_writer_close(json, '}');
    return json_writer_finish(json);
}
