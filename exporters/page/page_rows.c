#include "exporters/page/page_rows.h"

#include "exporters/page/page_efficiency.h"
#include "exporters/report/answer_text.h"
#include "exporters/report/report_gpus.h"
#include "exporters/report/status_report.h"
#include "stackmerge/analysis/ranks/job_runs.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/rules/frame_role.h"

#include <stdlib.h>
#include <string.h>

static void write_sample_rows(struct json_writer *json, struct rows *rows) {
    enum { LINE, LEAF, SITE, SUBJECT, COLUMNS };
    static const char *const keys[COLUMNS] = {"sample_line", "sample_leaf", "sample_site", "sample_subject"};
    for (int column = 0; column < COLUMNS; column++) {
        json_writer_open(json, keys[column], '[');
        for (uint32_t id = 0, count = profile_sizes(rows->profile).samples; id < count && !json->failed;
             id++) {
            const struct sample *sample = profile_sample(rows->profile, id);
            struct sample_rows found = {0};
            json->failed = rows_of_sample(rows, sample, &found) < 0;
            const uint32_t values[] = {found.line, found.leaf, found.site,
                                       profile_subject(rows->profile, sample)};
            json_writer_int(json, NULL, (int32_t)values[column]); // -1 for none
        }
        json_writer_close(json, ']');
    }
}

// Each is empty if it would be the same for all.
static void write_model_parts(struct json_writer *json, struct rows *rows) {
    enum { LAYER, BACKWARD, COLLECTIVE, COLUMNS };
    static const char *const keys[COLUMNS] = {"sample_layer", "sample_backward", "sample_collective"};
    const struct profile *profile = rows->profile;
    bool is_used[COLUMNS] = {rows->modules.nodes.count > 0, false,
                             profile_has_metric(profile, METRIC_MESSAGE_BYTES)};
    for (uint32_t id = 0; id < profile_sizes(profile).samples && !json->failed; id++)
        is_used[BACKWARD] = is_used[BACKWARD] || rows->parts[profile_sample(profile, id)->subject].backward;
    for (int column = 0; column < COLUMNS; column++) {
        json_writer_open(json, keys[column], '[');
        for (uint32_t id = 0; is_used[column] && id < profile_sizes(profile).samples && !json->failed; id++) {
            const struct sample *sample = profile_sample(profile, id);
            struct sample_rows found = {0};
            json->failed = rows_of_sample(rows, sample, &found) < 0;
            json_writer_int(json, NULL,
                            column == LAYER      ? (int32_t)found.layer
                            : column == BACKWARD ? rows->parts[sample->subject].backward != 0
                                                 : sample_is_collective(profile, sample));
        }
        json_writer_close(json, ']');
    }
}

// Whether each sample is of a kind that is scaled up where launches go unrecorded. Empty if none did.
static void write_scaling(struct json_writer *json, const struct rows *rows) {
    const struct profile *profile = rows->profile;
    uint32_t count = profile_coverage(profile) < 1 ? profile_sizes(profile).samples : 0;
    json_writer_open(json, "sample_scales", '[');
    for (uint32_t id = 0; id < count && !json->failed; id++) {
        const struct sample *sample = profile_sample(profile, id);
        enum subject subject = profile_subject(profile, sample);
        enum call_role role = rows->by_stack[sample->subject].role;
        bool is_exact_call =
            role == CALL_SYNCHRONISE || role == CALL_ALLOCATE || role == CALL_FREE || role == CALL_MPI;
        json_writer_int(json, NULL, subject == SUBJECT_CALL ? !is_exact_call : subject != SUBJECT_RANGE);
    }
    json_writer_close(json, ']');
}

// Each nest is a range within another nest, or within none.
static void write_nests(struct json_writer *json, struct rows *rows) {
    const struct profile *profile = rows->profile;
    struct profile_sizes sizes = profile_sizes(profile);
    uint32_t *numbers = calloc(sizes.stacks, sizeof *numbers); // plus 1
    if (!numbers) {
        json->failed = true;
        return;
    }
    for (uint32_t id = 0; id < sizes.samples && !json->failed; id++)
        for (uint32_t nest = rows->by_stack[profile_sample(profile, id)->subject].range;
             nest && !numbers[nest]; nest = rows->by_stack[profile_stack(profile, nest)->parent].range)
            numbers[nest] = true;
    json_writer_open(json, "nests", '[');
    for (uint32_t id = ROOT_STACK + 1, count = 0; id < sizes.stacks && !json->failed; id++) {
        if (!numbers[id])
            continue;
        numbers[id] = ++count;
        uint32_t row = rows_of_range(rows, id);
        json->failed = row == NO_ID;
        json_writer_open(json, NULL, '[');
        json_writer_int(json, NULL, row);
        json_writer_int(json, NULL,
                        (int64_t)numbers[rows->by_stack[profile_stack(profile, id)->parent].range] - 1);
        json_writer_close(json, ']');
    }
    json_writer_close(json, ']');
    json_writer_open(json, "sample_nest", '[');
    for (uint32_t id = 0; id < sizes.samples && !json->failed; id++)
        json_writer_int(json, NULL,
                        (int64_t)numbers[rows->by_stack[profile_sample(profile, id)->subject].range] - 1);
    json_writer_close(json, ']');
    free(numbers);
}

// Empty if there are no ranks to compare.
static void write_time_uses(struct json_writer *json, const struct profile *profile,
                            const struct time_uses *times) {
    uint32_t count = times && ranks_are_several(profile) ? profile_sizes(profile).samples : 0;
    for (int is_mpi = false; is_mpi <= true; is_mpi++) {
        json_writer_open(json, is_mpi ? "sample_mpi" : "sample_use", '[');
        for (uint32_t id = 0; id < count; id++)
            json_writer_int(json, NULL, is_mpi ? times->by_sample[id].mpi_ns : times->by_sample[id].use);
        json_writer_close(json, ']');
    }
}

static void write_attempts(struct json_writer *json, const struct profile *profile) {
    struct job_runs job_runs = {0};
    json->failed = json->failed || (ranks_are_several(profile) && job_runs_find(&job_runs, profile) < 0);
    json_writer_open(json, "attempts", '[');
    for (uint32_t id = 0; id < job_runs.count && !json->failed; id++) {
        json_writer_open(json, NULL, '{');
        if (job_runs.all[id].job)
            json_writer_string(json, "job", job_runs.all[id].job);
        json_writer_string(json, "run", job_runs.all[id].run);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    json_writer_open(json, "sample_attempt", '[');
    for (uint32_t id = 0; job_runs.count > 1 && id < profile_sizes(profile).samples; id++)
        json_writer_int(json, NULL, job_runs.by_labels[profile_sample(profile, id)->labels]);
    json_writer_close(json, ']');
    job_runs_free(&job_runs);
}

// The parts are empty if there are no tasks.
static void write_tasks(struct json_writer *json, const struct profile *profile, const struct tasks *tasks) {
    json_writer_bool(json, "tasks_lead", tasks->lead);
    json_writer_open(json, "sample_part", '[');
    for (uint32_t id = 0; tasks->count && id < profile_sizes(profile).samples; id++)
        json_writer_int(json, NULL, task_part_of(profile, profile_sample(profile, id)));
    json_writer_close(json, ']');
    json_writer_open(json, "submitters", '[');
    for (size_t i = 0; i < tasks->count; i++) {
        const struct frame *line = tasks->all[i].submitter;
        if (!line)
            continue;
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "task", task_name(&tasks->all[i]));
        json_writer_string(json, "file", basename(line->file));
        json_writer_int(json, "line", line->line);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_sharing(struct json_writer *json, const struct profile *profile) {
    struct table uses;
    json->failed = gpu_uses_build(&uses, profile) < 0 || json->failed;
    const char *sharing = report_gpus_sharing(&uses);
    json_writer_string(json, "sharing", sharing ? sharing : "");
    table_clear(&uses);
}

static void write_source(struct json_writer *json, struct source_text *source, const struct frame *frame) {
    const char *text = source_text_of(source, frame);
    json_writer_string(json, "source", text ? text : "");
}

static void write_answer(struct json_writer *json, const struct answer *answer, bool is_built,
                         struct source_text *source) {
    struct answer_text text = {0};
    if (is_built && !json->failed)
        answer_describe(&text, answer);
    json_writer_int(json, "steps", answer->steps.all_count);
    json_writer_string(json, "steps_text", text.steps);
    json_writer_string(json, "products_text", text.products);
    json_writer_string(json, "running_text", text.running);
    json_writer_string(json, "memory_text", text.memory);
    json_writer_string(json, "set_aside", text.set_aside);
    json_writer_string(json, "no_findings", text.no_findings);
    const struct findings *findings = &answer->findings;
    json_writer_open(json, "findings", '[');
    for (const struct finding *finding = findings->all; finding < findings->all + findings->count;
         finding++) {
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "title", finding->title);
        json_writer_string(json, "line", finding->name);
        write_source(json, source, finding->frame);
        json_writer_int(json, "row", (int32_t)finding->row);
        json_writer_string(json, "stake", finding_stake(finding, findings).text);
        json_writer_string(json, "share", finding_share(finding, findings).text);
        json_writer_string(json, "evidence", finding->evidence);
        json_writer_string(json, "advice", finding->advice);
        json_writer_string(
            json, "metric",
            metric_infos[finding->is_of_kernel ? METRIC_GPU_TIME : finding_kind_infos[finding->kind].metric]
                .name);
        json_writer_bool(json, "is_set_aside", finding->aside_ns > 0);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

void page_rows_write(struct json_writer *json, const struct profile *profile, const struct page *page,
                     struct source_text *source) {
    const struct steps *steps = page->diff ? NULL : page->steps;
    struct answer answer = {0};
    struct rows *rows = &answer.rows;
    json->failed =
        (steps ? answer_build(&answer, profile, *steps, NULL) : rows_init(rows, profile)) < 0 || json->failed;
    if (page->keeps_runs_apart && answer.status.kinship == ONE_PROGRAM) {
        answer.status.kinship = UNRELATED_JOBS;
        answer.findings.count = 0;
    }
    write_sample_rows(json, rows);
    write_model_parts(json, rows);
    if (!json->failed)
        page_efficiency_write(json, steps ? &answer.efficiencies : &(struct efficiencies){.rows = rows});
    write_scaling(json, rows);
    write_nests(json, rows);
    write_time_uses(json, profile, steps && !json->failed ? &answer.times : NULL);
    write_attempts(json, profile);
    write_tasks(json, profile, &answer.tasks);
    write_sharing(json, profile);
    write_answer(json, &answer, steps != NULL, source);
    json_writer_open(json, "now", '{');
    status_write_members(json, page->is_live && !json->failed ? &answer.status : &(struct status){0},
                         &(struct status_request){.leaves_out_past = true});
    json_writer_close(json, '}');
    json_writer_open(json, "rows", '[');
    for (uint32_t id = 0; id < rows->table.count; id++) {
        const struct row *row = rows_at(rows, id);
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "table", row_kind_infos[row->kind].name);
        json_writer_string(json, "name", row->name);
        json_writer_string(json, "file", row->frame ? row->frame->file : row->note ? row->note : "");
        if (row->kind == ROW_KERNEL && row->frame && strcmp(row->frame->name, row->name) != 0)
            json_writer_string(json, "full_name", row->frame->name);
        if (row->note)
            json_writer_string(json, "source", row->note);
        else
            write_source(json, source, row->kind == ROW_RANGE ? NULL : row->frame);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    answer_free(&answer);
}
