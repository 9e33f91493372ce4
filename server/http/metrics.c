#include "server/http/metrics.h"

#include "base/clock.h"
#include "exporters/report/status_report.h"

#include <string.h>

static void write_head(FILE *out, const char *name, const char *help) {
    (void)fprintf(out, "# HELP cuflame_%s %s\n# TYPE cuflame_%s %s\n", name, help, name,
                  strstr(name, "_total") ? "counter" : "gauge");
}

static void write_label(FILE *out, const char *before, const char *key, const char *value) {
    (void)fprintf(out, "%s%s=\"", before, key);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            (void)putc('\\', out);
        (void)putc(*value == '\n' ? 'n' : (unsigned char)*value < ' ' ? '?' : *value, out);
    }
    (void)putc('"', out);
}

static void write_plain(FILE *out, const char *name, const char *help, double value) {
    write_head(out, name, help);
    (void)fprintf(out, "cuflame_%s %.15g\n", name, value);
}

static void write_outcomes(FILE *out, const char *name, const char *help, const char *const *outcomes,
                           _Atomic int64_t *counts, size_t count) {
    write_head(out, name, help);
    for (size_t i = 0; i < count; i++)
        (void)fprintf(out, "cuflame_%s{outcome=\"%s\"} %lld\n", name, outcomes[i], (long long)counts[i]);
}

static void write_tally(FILE *out, struct tally *tally) {
    static const struct {
        enum metric metric;
        const char *name, *help;
    } families[] = {{METRIC_GPU_TIME, "gpu_seconds_total", "Time of kernels, copies and memsets."},
                    {METRIC_COUNT, "operations_total", "Kernels, copies and memsets."},
                    {METRIC_BYTES, "copied_bytes_total", "Bytes copied or set."},
                    {METRIC_HOST_TIME, "host_call_seconds_total", "Time in calls on the host."},
                    {METRIC_IDLE, "idle_seconds_total", "Time in which a GPU had no work from a process."},
                    {METRIC_ALLOC, "allocated_bytes_total", "Device memory allocated."}};
    pthread_mutex_lock(&tally->lock);
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        write_head(out, families[i].name, families[i].help);
        double unit = strcmp(metric_infos[families[i].metric].unit, "ns") == 0 ? SECOND : 1;
        for (uint32_t id = 0; id < tally->rows.count; id++) {
            const struct tally_row *row = table_row(&tally->rows, id);
            if (row->values[families[i].metric] == 0)
                continue;
            (void)fprintf(out, "cuflame_%s", families[i].name);
            write_label(out, "{", "host", row->host);
            write_label(out, ",", "gpu", row->gpu);
            (void)fprintf(out, "} %.15g\n", row->values[families[i].metric] / unit);
        }
    }
    write_head(out, "losses_total", "What the senders lost, by kind.");
    for (uint32_t loss = 0; loss < profile_sizes(tally->losses).measures[MEASURE_LOSS]; loss++) {
        write_label(out, "cuflame_losses_total{", "kind",
                    profile_measure(tally->losses, MEASURE_LOSS, loss)->name);
        (void)fprintf(out, "} %.15g\n", (double)profile_loss(tally->losses, loss));
    }
    pthread_mutex_unlock(&tally->lock);
}

// `row` is NULL for the job as a whole.
static void write_job_labels(FILE *out, const struct status_job *job, const struct status_row *row) {
    write_label(out, "{", "id", job->first->id);
    write_label(out, ",", "command", job->first->command);
    if (job->rows->entry.job_label) // Prometheus has a label "job" of its own
        write_label(out, ",", "job_name", job->rows->entry.job_label);
    if (row) {
        write_label(out, ",", "process", row->process->id);
        write_label(out, ",", "name", row->name);
        write_label(out, ",", "host", row->process->host);
    }
}

static void write_processes(FILE *out, const struct status *status) {
    const struct status_request present = {.leaves_out_past = true};
    const struct status_job *end = status->jobs + status->job_count;
    write_head(out, "processes", "A job's processes, by their state.");
    for (const struct status_job *job = status->jobs; job < end; job++) {
        size_t counts[PROCESS_STATES] = {0};
        for (size_t i = 0; i < job->count; i++)
            counts[job->rows[i].state]++;
        for (enum process_state state = 0;
             state < PROCESS_STATES && status_request_takes(&present, status, job); state++) {
            (void)fputs("cuflame_processes", out);
            write_job_labels(out, job, NULL);
            (void)fprintf(out, ",state=\"%s\"} %zu\n", process_state_names[state], counts[state]);
        }
    }
    write_head(out, "no_progress_seconds", "For how long a process that is stuck or waiting has made none.");
    for (const struct status_job *job = status->jobs; job < end; job++) {
        for (const struct status_row *row = job->rows; row < job->rows + job->count; row++) {
            if (row->state != PROCESS_STUCK && row->state != PROCESS_WAITING)
                continue;
            (void)fputs("cuflame_no_progress_seconds", out);
            write_job_labels(out, job, row);
            (void)fprintf(out, "} %.3f\n", (double)row->process->heartbeat->quiet_ns / SECOND);
        }
    }
}

void metrics_write(FILE *out, struct state *state, size_t connections) {
    write_tally(out, &state->tally);
    struct status status;
    if (job_board_status(&state->board, &status) == 0)
        write_processes(out, &status);
    status_free(&status);
    write_outcomes(out, "server_deltas_total", "Deltas, by what became of them.",
                   (const char *const[]){"added", "repeated", "refused", "deferred"}, state->delta_counts,
                   DELTA_OUTCOMES);
    write_plain(out, "server_delta_bytes_total", "Size of the added deltas, as sent.",
                (double)state->delta_bytes);
    write_outcomes(out, "server_queries_total", "Queries, by what became of them.",
                   (const char *const[]){"answered", "failed", "deferred"}, state->query_counts,
                   QUERY_OUTCOMES);
    write_plain(out, "server_query_seconds_total", "Time spent on queries.",
                (double)state->query_ns / SECOND);
    write_plain(out, "server_connections", "Open connections.", (double)connections);
    write_plain(out, "server_inbox_bytes", "Size of the deltas that are stored and not yet folded.",
                (double)state->inbox_bytes);
    write_plain(out, "server_disk_bytes", "Size of the database's files.",
                (double)storage_size(&state->storage));
    write_plain(out, "server_disk_limit_bytes", "The cap on that size.", (double)state->storage.disk_bytes);
    write_plain(out, "server_expired_pieces_total",
                "Segments whose totals were deleted to stay within the disk limit.",
                (double)state->expired_segments);
}
