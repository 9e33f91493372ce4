#include "exporters/report/status_report.h"

#include "stackmerge/analysis/status/status_words.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define PAST_NS (3600 * SECOND)

enum { STATUS_VERSION = 1, MAX_PRINTED_GROUPS = 8, MAX_PRINTED_FRAMES = 14, OUTER_FRAMES = 4 };

bool status_request_takes(const struct status_request *request, const struct status *status,
                          const struct status_job *job) {
    if (request->job || !request->leaves_out_past)
        return !request->job || job == request->job;
    for (size_t i = 0; i < job->count; i++)
        if (job->rows[i].state != PROCESS_ENDED &&
            status->now_ns - process_last_heard_ns(job->rows[i].process) < PAST_NS)
            return true;
    return false;
}

static void print_stack(const struct terminal *terminal, const struct heartbeat *heartbeat, uint32_t stack,
                        const struct status_request *request) {
    struct view *view = view_new(heartbeat->stacks, status_view_of(heartbeat, stack));
    const uint32_t *frames;
    size_t count = view ? view_stack(view, stack, &frames) : 0;
    size_t left_out =
        count > MAX_PRINTED_FRAMES + 1 && !request->has_all_stacks ? count - MAX_PRINTED_FRAMES : 0;
    for (size_t i = 0, skipped = 0; i < count; i++) {
        if (i >= OUTER_FRAMES && i < OUTER_FRAMES + left_out && !view_is_users(view, frames[i])) {
            skipped++;
            continue;
        }
        if (skipped)
            text_paragraph(terminal, STYLE_INDENTED, "... %zu of libraries", skipped);
        skipped = 0;
        text_print_place(terminal, view_name(view, frames[i]),
                         source_text_of(request->source, profile_frame(heartbeat->stacks, frames[i])));
    }
    view_free(view);
}

static void print_thread(const struct terminal *terminal, const char *who, const struct heartbeat *heartbeat,
                         const struct heartbeat_thread *thread, const struct status_request *request) {
    struct sentence heading = {""};
    TEXT_APPEND(heading.text, "%s, %s%s%s", who,
                thread->is_main ? "main thread"
                : *thread->name ? "thread "
                                : "another thread",
                thread->is_main ? "" : thread->name,
                thread->is_of_last_call ? ", at its last CUDA call" : "");
    if (thread->call_ns >= SECOND)
        TEXT_APPEND(heading.text, ", in this call for %s", text_of_long_duration(thread->call_ns).text);
    (void)fputc('\n', terminal->out);
    text_paragraph(terminal, STYLE_BOLD, "%s:", heading.text);
    print_stack(terminal, heartbeat, thread->stack, request);
}

static void print_stacks(const struct terminal *terminal, const char *who, const struct status_row *row,
                         const struct status_request *request) {
    const struct heartbeat *heartbeat = row->process->heartbeat;
    if (row->last.launch) {
        (void)fputc('\n', terminal->out);
        text_paragraph(terminal, STYLE_BOLD, "%s, on the GPU for %s:", who,
                       text_of_long_duration(row->last.launch->age_ns).text);
        print_stack(terminal, heartbeat, row->last.launch->stack, request);
    }
    for (size_t i = 0; heartbeat && i < heartbeat->thread_count; i++)
        if (heartbeat->threads[i].stack &&
            (request->has_all_stacks || &heartbeat->threads[i] == row->last.thread))
            print_thread(terminal, who, heartbeat, &heartbeat->threads[i], request);
}

static void print_hang(const struct terminal *terminal, const struct status_job *job,
                       const struct status_request *request) {
    struct hang_words words;
    describe_hang(&words, job);
    (void)fputc('\n', terminal->out);
    text_paragraph(terminal, STYLE_WARNING, "%s: %s.", hang_title(&words), hang_stake(&words).text);
    text_paragraph(terminal, STYLE_INDENTED, "%s", words.evidence);
    text_paragraph(terminal, STYLE_INDENTED, "%s", words.advice);
    size_t groups = 0;
    for (int is_culprit = true; is_culprit >= false && !request->has_all_stacks; is_culprit--)
        for (const struct status_row *row = job->rows; row < job->rows + job->count; row++)
            if (row->like == row && row->is_culprit == is_culprit && groups++ < MAX_PRINTED_GROUPS)
                print_stacks(terminal, describe_group(job, row).text, row, request);
    if (groups > MAX_PRINTED_GROUPS)
        text_paragraph(terminal, STYLE_DIM, "and %zu more stacks; --all has every thread's",
                       groups - MAX_PRINTED_GROUPS);
}

static struct text_row row_of(const struct status *status, const struct status_job *job,
                              const struct status_row *row, struct sentence *name) {
    const struct heartbeat *heartbeat = row->process->heartbeat;
    bool is_gone = row->state == PROCESS_SILENT || row->state == PROCESS_ENDED;
    bool has_figures = heartbeat && heartbeat->mode <= MODE_SAMPLING;
    int64_t for_ns = is_gone       ? status->now_ns - process_last_heard_ns(row->process)
                     : has_figures ? heartbeat->quiet_ns
                                   : 0;
    const struct number_text none = {"-"};
    struct text_row cells = {
        {{""},
         {""},
         {""},
         for_ns >= SHORTEST_QUIET_NS ? text_of_long_duration(for_ns) : none,
         status_step_of(row) ? text_of_duration(status_step_of(row)) : none,
         (has_figures || (heartbeat && heartbeat->is_busy_of_gpu)) && !is_gone
             ? text_of_rough_share(heartbeat->busy_percent, 100)
             : none,
         has_figures && !is_gone && !heartbeat->is_busy_of_gpu ? text_of_bytes(heartbeat->used_bytes) : none},
        .name = name->text};
    TEXT_APPEND(cells.numbers[0].text, "%s", row->name);
    TEXT_APPEND(cells.numbers[1].text, "%.22s:%lld", row->process->host, (long long)row->process->pid);
    TEXT_APPEND(cells.numbers[2].text, "%s", process_state_names[row->state]);
    *name = describe_row(job, row);
    return cells;
}

static int print_job(const struct terminal *terminal, const struct status *status,
                     const struct status_job *job, const struct status_request *request) {
    static const struct text_column columns[] = {{"process", 6}, {"host:pid", 0}, {"state", 7}, {"for", 5},
                                                 {"a step", 4},  {"busy", 3},     {"memory", 2}};
    struct text_row *rows = calloc(job->count, sizeof *rows);
    struct sentence *names = calloc(job->count, sizeof *names);
    int result = rows && names ? 0 : -ENOMEM;
    for (size_t i = 0; i < job->count && result == 0; i++)
        rows[i] = row_of(status, job, &job->rows[i], &names[i]);
    const char *label = job->rows->entry.job_label;
    if (result == 0) {
        text_paragraph(terminal, STYLE_BOLD, "%s%s%s%s", job->first->command, label ? " (job " : "",
                       label ? label : "", label ? ")" : "");
        text_table_print(terminal, &(struct text_table){"where", columns, sizeof columns / sizeof *columns,
                                                        rows, .row_count = job->count});
    }
    free(rows);
    free(names);
    if (job->stuck)
        print_hang(terminal, job, request);
    for (const struct status_row *row = job->rows; row < job->rows + job->count; row++) {
        if (!job->stuck && row->last.launch)
            text_paragraph(terminal, STYLE_PLAIN, "%s: %s", row->name,
                           describe_launch(row->process->heartbeat, row->last.launch).text);
        if (row->state == PROCESS_WAITING && heartbeat_has_unseen_work(row->process->heartbeat))
            text_paragraph(
                terminal, STYLE_WARNING,
                "%s has launched nothing, yet its GPU is busy. Unless that is another process's work, a "
                "kernel that it launched before `attach` has not ended.",
                row->name);
        if (request->has_all_stacks)
            print_stacks(terminal, row->name, row, request);
    }
    return result;
}

int status_write(const struct terminal *terminal, const struct status *status,
                 const struct status_request *request) {
    if (request->is_json) {
        struct json_writer json = {terminal->out, .is_pretty = true};
        struct status_request whole = *request;
        whole.has_all_stacks = true;
        json_writer_open(&json, NULL, '{');
        json_writer_string(&json, "format", "cuflame-status");
        json_writer_int(&json, "version", STATUS_VERSION);
        status_write_members(&json, status, &whole);
        json_writer_close(&json, '}');
        return json_writer_finish(&json);
    }
    int result = 0;
    size_t printed = 0;
    for (const struct status_job *job = status->jobs; job < status->jobs + status->job_count && result == 0;
         job++) {
        if (!status_request_takes(request, status, job))
            continue;
        if (printed++)
            (void)fputc('\n', terminal->out);
        result = print_job(terminal, status, job, request);
    }
    if (!printed)
        text_paragraph(terminal, STYLE_PLAIN, "No job is running.");
    return result;
}
