#include "exporters/report/status_report.h"

#include "stackmerge/analysis/status/status_words.h"

#include <sys/param.h>

static void write_stack(struct json_writer *json, const struct heartbeat *heartbeat, uint32_t stack) {
    struct place place = place_of_stack(heartbeat, stack);
    json_writer_optional(json, "line", *place.line ? place.line : NULL);
    struct view *view = view_new(heartbeat->stacks, status_view_of(heartbeat, stack));
    const uint32_t *frames;
    json->failed = json->failed || !view;
    json_writer_open(json, "stack", '[');
    for (size_t i = 0, count = view ? view_stack(view, stack, &frames) : 0; i < count; i++)
        json_writer_string(json, NULL, view_name(view, frames[i]));
    json_writer_close(json, ']');
    view_free(view);
}

static void write_threads(struct json_writer *json, const struct heartbeat *heartbeat) {
    json_writer_open(json, "threads", '[');
    for (size_t i = 0; heartbeat && i < heartbeat->thread_count; i++) {
        const struct heartbeat_thread *thread = &heartbeat->threads[i];
        json_writer_open(json, NULL, '{');
        json_writer_optional(json, "name", *thread->name ? thread->name : NULL);
        json_writer_bool(json, "is_main", thread->is_main);
        json_writer_bool(json, "is_of_last_call", thread->is_of_last_call);
        json_writer_optional(json, "call",
                             thread->call_ns ? profile_leaf(heartbeat->stacks, thread->stack)->name : NULL);
        json_writer_int(json, "call_ns", thread->call_ns);
        write_stack(json, heartbeat, thread->stack);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

// The one that the process waits for, or else the oldest.
static void write_launch(struct json_writer *json, const struct status_row *row) {
    const struct heartbeat *heartbeat = row->process->heartbeat;
    if (!heartbeat || !heartbeat->launch_count) {
        json_writer_optional(json, "launch", NULL);
        return;
    }
    const struct heartbeat_launch *launch = row->last.launch ? row->last.launch : heartbeat->launches;
    json_writer_open(json, "launch", '{');
    json_writer_string(json, "name", profile_leaf(heartbeat->stacks, launch->stack)->name);
    json_writer_int(json, "age_ns", launch->age_ns);
    json_writer_int(json, "queued", launch->queued);
    write_stack(json, heartbeat, launch->stack);
    json_writer_close(json, '}');
}

static void write_figure(struct json_writer *json, const char *key, bool is_known, int64_t value) {
    if (is_known)
        json_writer_int(json, key, value);
    else
        json_writer_optional(json, key, NULL);
}

static void write_row(struct json_writer *json, const struct status *status, const struct status_job *job,
                      const struct status_row *row, bool has_stacks) {
    const struct process *process = row->process;
    const struct heartbeat *heartbeat = process->heartbeat;
    bool has_figures = heartbeat && heartbeat->mode <= MODE_SAMPLING;
    struct place place = place_of_row(row);
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "id", process->id);
    json_writer_string(json, "job", job->first->id);
    json_writer_string(json, "name", row->name);
    json_writer_string(json, "command", process->command);
    json_writer_string(json, "host", process->host);
    json_writer_int(json, "pid", process->pid);
    json_writer_optional(json, "rank", row->entry.rank);
    json_writer_optional(json, "worker", row->entry.worker);
    json_writer_string(json, "state", process_state_names[row->state]);
    json_writer_string(json, "last_state", process_state_names[row->last.state]);
    json_writer_optional(json, "ending", process->ending ? ending_names[process->ending] : NULL);
    json_writer_int(json, "heard_ago_ns", MAX(status->now_ns - process_last_heard_ns(process), 0));
    write_figure(json, "no_progress_ns", has_figures, has_figures ? heartbeat->quiet_ns : 0);
    write_figure(json, "step_ns", status_step_of(row) > 0, status_step_of(row));
    write_figure(json, "busy_percent", has_figures || (heartbeat && heartbeat->is_busy_of_gpu),
                 heartbeat ? heartbeat->busy_percent : 0);
    write_figure(json, "used_bytes", has_figures && !heartbeat->is_busy_of_gpu,
                 has_figures ? heartbeat->used_bytes : 0);
    json_writer_optional(json, "line", *place.line ? place.line : NULL);
    json_writer_string(json, "text", describe_row(job, row).text);
    if (has_stacks) {
        write_threads(json, heartbeat);
        write_launch(json, row);
    }
    json_writer_close(json, '}');
}

static void write_hang(struct json_writer *json, const struct status_job *job) {
    struct hang_words words;
    describe_hang(&words, job);
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "job", job->first->id);
    json_writer_string(json, "line", words.place.line);
    json_writer_int(json, "no_progress_ns", words.quiet_ns);
    json_writer_string(json, "evidence", words.evidence);
    json_writer_open(json, "groups", '[');
    for (const struct status_row *like = job->rows; like < job->rows + job->count; like++) {
        if (like->like != like)
            continue;
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", describe_group(job, like).text);
        json_writer_bool(json, "differs", like->is_culprit);
        json_writer_open(json, "processes", '[');
        for (const struct status_row *row = like; row < job->rows + job->count; row++)
            if (row->like == like)
                json_writer_string(json, NULL, row->process->id);
        json_writer_close(json, ']');
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    json_writer_close(json, '}');
}

void status_write_members(struct json_writer *json, const struct status *status,
                          const struct status_request *request) {
    json_writer_open(json, "processes", '[');
    for (size_t at = 0; at < status->job_count; at++) {
        const struct status_job *job = &status->jobs[at];
        for (size_t i = 0; i < job->count && status_request_takes(request, status, job); i++)
            write_row(json, status, job, &job->rows[i],
                      request->has_all_stacks || job->rows[i].like == &job->rows[i]);
    }
    json_writer_close(json, ']');
    json_writer_open(json, "stuck", '[');
    for (size_t at = 0; at < status->job_count; at++)
        if (status->jobs[at].stuck && status_request_takes(request, status, &status->jobs[at]))
            write_hang(json, &status->jobs[at]);
    json_writer_close(json, ']');
}
