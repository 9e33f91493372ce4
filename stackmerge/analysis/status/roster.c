#include "stackmerge/analysis/status/roster.h"

#include "base/prefix.h"
#include "stackmerge/analysis/ranks/job_runs.h"
#include "stackmerge/model/heartbeat.h"
#include "stackmerge/model/task_notes.h"

#include <errno.h>
#include <stdlib.h>

static int add_token(struct profile *roster, const char *process, const struct profile *from, uint32_t set) {
    static const char *const keys[] = {"job", "rank", WORKER_KEY, "gpu"};
    struct label labels[1 + sizeof keys / sizeof *keys] = {{"process", process}};
    size_t count = 1;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        labels[count] = (struct label){keys[i], profile_label_value(from, set, keys[i])};
        count += labels[count].value != NULL;
    }
    struct sample token = {TIMELESS, profile_other_stack(roster, FRAME_KERNEL),
                           profile_intern_labels(roster, labels, count), .values[METRIC_COUNT] = 1};
    return token.labels == NO_ID ? -ENOMEM : profile_add_sample(roster, &token);
}

int roster_add(struct profile *roster, const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    bool *is_added = calloc(sizes.label_sets, sizeof *is_added);
    int result = is_added ? 0 : -ENOMEM;
    for (uint32_t id = 0; id < sizes.processes && result == 0; id++) {
        struct process process = *profile_process(profile, id);
        process.hooks = process.sources = NULL;
        result = profile_add_process(roster, process);
        result = result == -EOVERFLOW ? 0 : result; // of the recorded time
        if (result == 0 && process.heartbeat)
            result = add_token(roster, process.id, process.heartbeat->stacks, process.heartbeat->labels);
    }
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
        uint32_t set = profile_sample(profile, id)->labels;
        const char *process = is_added[set] ? NULL : profile_label_value(profile, set, "process");
        is_added[set] = true;
        result = profile_find_process(profile, process) ? add_token(roster, process, profile, set) : 0;
    }
    for (uint32_t id = 0; id < sizes.gpus && result == 0; id++)
        result = profile_add_gpu(roster, *profile_gpu(profile, id));
    free(is_added);
    return result;
}

// Gives each that has a rank or a worker its attempt, and the rest NO_ID.
static int place(struct jobs *jobs, const struct profile *roster) {
    struct job_runs runs;
    int result = job_runs_find(&runs, roster);
    for (uint32_t id = 0; id < profile_sizes(roster).processes; id++)
        jobs->by_process[id].job = NO_ID;
    for (uint32_t id = 0; id < profile_sizes(roster).samples && result == 0; id++) {
        uint32_t set = profile_sample(roster, id)->labels;
        const struct process *process =
            profile_find_process(roster, profile_label_value(roster, set, "process"));
        struct roster_entry *entry = &jobs->by_process[process - profile_process(roster, 0)];
        entry->job_label = entry->job_label ? entry->job_label : profile_label_value(roster, set, "job");
        entry->rank = entry->rank ? entry->rank : profile_label_value(roster, set, "rank");
        entry->worker = entry->worker ? entry->worker : profile_label_value(roster, set, WORKER_KEY);
        entry->job = entry->job == NO_ID && (entry->rank || entry->worker) ? runs.by_labels[set] : entry->job;
    }
    job_runs_free(&runs);
    return result;
}

// An attempt, or else a run with its job's label.
struct owner {
    const char *run, *job_label; // the key, with the next
    uint64_t attempt;
    uint32_t job; // plus 1
};

static int number(struct jobs *jobs, const struct profile *roster, struct table *owners, bool placed) {
    for (uint32_t id = 0; id < profile_sizes(roster).processes; id++) {
        struct roster_entry *entry = &jobs->by_process[id];
        const struct process *process = profile_process(roster, id);
        if ((entry->rank || entry->worker) != placed)
            continue;
        uint32_t of_run = table_intern(owners, &(struct owner){process->run, entry->job_label, NO_ID, 0});
        uint32_t row = placed ? table_intern(owners, &(struct owner){.attempt = entry->job}) : of_run;
        if (of_run == NO_ID || row == NO_ID)
            return -ENOMEM;
        struct owner *owner = table_row(owners, row);
        if (!owner->job)
            jobs->firsts[(owner->job = ++jobs->count) - 1] = id;
        ((struct owner *)table_row(owners, of_run))->job = owner->job;
        entry->job = owner->job - 1;
        if (process->start_ns < profile_process(roster, jobs->firsts[entry->job])->start_ns)
            jobs->firsts[entry->job] = id;
    }
    return 0;
}

int jobs_find(struct jobs *jobs, const struct profile *roster) {
    size_t room = (size_t)profile_sizes(roster).processes + 1;
    *jobs = (struct jobs){calloc(room, sizeof *jobs->by_process), calloc(room, sizeof *jobs->firsts), 0};
    struct table owners;
    table_init(&owners, offsetof(struct owner, job), sizeof(struct owner), NO_ID);
    int result = jobs->by_process && jobs->firsts ? place(jobs, roster) : -ENOMEM;
    if (result == 0)
        result = number(jobs, roster, &owners, true);
    if (result == 0)
        result = number(jobs, roster, &owners, false);
    table_clear(&owners);
    return result;
}

void jobs_free(struct jobs *jobs) {
    free(jobs->by_process);
    free(jobs->firsts);
    *jobs = (struct jobs){0};
}

enum kinship jobs_kinship(const struct jobs *jobs, const struct profile *roster) {
    enum kinship found = ONE_JOB;
    for (uint32_t job = 1; job < jobs->count; job++) {
        const struct process *a = profile_process(roster, jobs->firsts[0]);
        const struct process *b = profile_process(roster, jobs->firsts[job]);
        const struct roster_entry *of_a = &jobs->by_process[jobs->firsts[0]];
        const struct roster_entry *of_b = &jobs->by_process[jobs->firsts[job]];
        if (of_a->worker && of_b->worker)
            continue;
        if (of_a->job_label != of_b->job_label || (a->run != b->run && a->command != b->command))
            return UNRELATED_JOBS;
        if (a->run != b->run && !(starts_with(a->id, a->run) && starts_with(b->id, b->run)))
            found = ONE_PROGRAM;
    }
    return found;
}
