#include "server/workers/job_list.h"

#include "base/json/writer.h"
#include "stackmerge/analysis/status/status_words.h"

#include <stdlib.h>
#include <sys/param.h>

// Before its first steps a job cannot be called stuck, but a kernel that runs for so long is worth a look.
#define LONG_KERNEL_NS (60 * SECOND)

struct job_gpus {
    int64_t count;
    const char *name; // of one of them
};

// A job, and a string of the roster's.
struct pair {
    uint64_t job;
    const char *text;
};

static bool is_new(struct table *seen, uint64_t job, const char *text) {
    uint32_t known = seen->count;
    return table_intern(seen, &(struct pair){job, text}) == known;
}

// By the jobs' numbers in their rows. NULL without memory.
static struct job_gpus *find_gpus(const struct status *status, struct table *seen) {
    const struct profile *roster = status->roster;
    struct job_gpus *gpus = calloc(status->job_count + 1, sizeof *gpus);
    uint32_t *jobs = calloc(status->row_count + 1, sizeof *jobs);
    for (size_t i = 0; jobs && i < status->row_count; i++)
        jobs[status->rows[i].process - profile_process(roster, 0)] = status->rows[i].entry.job;
    for (uint32_t id = 0; jobs && gpus && id < profile_sizes(roster).samples; id++) {
        uint32_t set = profile_sample(roster, id)->labels;
        const struct gpu *gpu = profile_find_gpu(roster, profile_label_value(roster, set, "gpu"));
        uint32_t job = jobs[profile_find_process(roster, profile_label_value(roster, set, "process")) -
                            profile_process(roster, 0)];
        if (gpu && is_new(seen, job, gpu->uuid))
            gpus[job] = (struct job_gpus){gpus[job].count + 1, gpu->name};
    }
    free(jobs);
    return gpus;
}

// NULL if there is none.
static const struct status_row *find_long_kernel(const struct status_job *job) {
    for (const struct status_row *row = job->rows; row < job->rows + job->count; row++)
        if (row->state == PROCESS_WORKING && row->last.launch && row->last.launch->age_ns >= LONG_KERNEL_NS)
            return row;
    return NULL;
}

static void write_words(struct json_writer *json, const char *title, const char *line,
                        struct number_text stake) {
    json_writer_open(json, "finding", '{');
    json_writer_string(json, "title", title);
    json_writer_string(json, "line", line);
    json_writer_string(json, "stake", stake.text);
    json_writer_close(json, '}');
}

static void write_finding(struct json_writer *json, const struct status_job *job,
                          const struct digest *digest) {
    const struct status_row *row = find_long_kernel(job);
    if (job->stuck) {
        struct hang_words hang;
        describe_hang(&hang, job);
        write_words(json, hang_title(&hang), hang.place.line, hang_stake(&hang));
    } else if (row) {
        write_words(json, "A kernel has not ended",
                    place_of_stack(row->process->heartbeat, row->last.launch->stack).line,
                    text_of_long_duration(row->last.launch->age_ns));
    } else if (*digest->title) {
        write_words(json, digest->title, digest->line, digest->stake);
    } else {
        json_writer_optional(json, "finding", NULL);
    }
}

// A gap is in the history only once it has ended.
static void write_times(struct json_writer *json, const struct status_job *job, const struct digest *digest) {
    double idle_ns = (double)digest->idle_ns;
    double wasted_ns = (double)digest->wasted_ns;
    int64_t step_ns = digest->step_ns;
    for (const struct status_row *row = job->rows; row < job->rows + job->count; row++) {
        const struct heartbeat *heartbeat = row->process->heartbeat;
        double quiet_ns = heartbeat && !row->process->ending && heartbeat->quiet_ns >= SHORTEST_QUIET_NS
                              ? (double)heartbeat->quiet_ns
                              : 0;
        idle_ns += row->last.launch ? 0 : quiet_ns;
        wasted_ns += row->last.launch && row->last.state == PROCESS_WORKING ? 0 : quiet_ns;
        step_ns = step_ns ? step_ns : status_step_of(row);
    }
    json_writer_int(json, "step_ns", step_ns);
    json_writer_rounded(json, "idle_ns", idle_ns);
    json_writer_rounded(json, "wasted_ns", wasted_ns);
}

static void write_job(struct json_writer *json, const struct status *status, const struct status_job *job,
                      const struct digest *digest, struct job_gpus gpus, struct table *seen) {
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "id", job->first->id);
    json_writer_string(json, "command", job->rows->process->command);
    json_writer_optional(json, "job", job->rows->entry.job_label);
    json_writer_string(json, "state", process_state_names[job->state]);
    json_writer_int(json, "start_ms", job->first->start_ns / MILLISECOND);
    json_writer_open(json, "hosts", '[');
    for (const struct status_row *row = job->rows; row < job->rows + job->count; row++)
        if (is_new(seen, row->entry.job, row->process->host))
            json_writer_string(json, NULL, row->process->host);
    json_writer_close(json, ']');
    json_writer_int(json, "heard_ago_ns", MAX(status->now_ns - job->heard_ns, 0));
    json_writer_int(json, "processes", (int64_t)job->count);
    json_writer_int(json, "gpus", gpus.count);
    json_writer_optional(json, "gpu_name", gpus.name);
    json_writer_bool(json, "is_analysed", digest->version != 0);
    write_times(json, job, digest);
    write_finding(json, job, digest);
    json_writer_close(json, '}');
}

int job_list_write(FILE *out, struct job_board *board, const struct status *status) {
    struct table seen;
    table_init(&seen, sizeof(struct pair), sizeof(struct pair), NO_ID);
    struct job_gpus *gpus = find_gpus(status, &seen);
    table_truncate(&seen, 0);
    struct json_writer json = {out, .failed = !gpus};
    json_writer_open(&json, NULL, '{');
    json_writer_open(&json, "jobs", '[');
    for (const struct status_job *job = status->jobs; gpus && job < status->jobs + status->job_count; job++) {
        struct digest digest = job_board_digest(board, job);
        write_job(&json, status, job, &digest, gpus[job->rows->entry.job], &seen);
    }
    json_writer_close(&json, ']');
    json_writer_close(&json, '}');
    table_clear(&seen);
    free(gpus);
    return json_writer_finish(&json);
}
