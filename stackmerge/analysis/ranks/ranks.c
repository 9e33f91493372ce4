#include "stackmerge/analysis/ranks/ranks.h"

#include "base/rounding.h"
#include "stackmerge/analysis/attribution/tasks.h"
#include "stackmerge/analysis/ranks/job_runs.h"
#include "stackmerge/analysis/ranks/rank_weights.h"
#include "stackmerge/analysis/ranks/task_rates.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/task_notes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// A lane is one process on one GPU. One with under this share of the work of its rank's busiest is left out,
// as a stray context would be.
#define STRAY 0.01
// A weight this near to a whole number is taken for it, so that most figures are plain sums.
#define NEARLY 0.03
// A rank with under this share of the median weight is left out.
#define TOO_BRIEF 0.1

// The last only if it is asked for.
static const char *const keys[] = {"rank", WORKER_KEY, "host"};

enum { WORKER = 1, KEYS = sizeof keys / sizeof *keys };

struct job {
    const struct job_run *attempt; // the key
    uint32_t ranks;
    uint32_t last_sample; // plus 1
};

struct member {
    const struct job_run *job; // the key, with the next
    const char *name;
    uint32_t id; // among its job's ranks
    double most_work_ns;
    int64_t latest_start_ns;
    bool was_restarted;
};

// One process on one GPU.
struct lane {
    const char *process, *gpu; // the key, with the next
    uint64_t member;
    double work_ns;
    bool has_rank;
};

// How often a process ran a task.
struct runs {
    const char *process, *member, *task; // the key
    int64_t count;
};

struct sorter {
    const struct time_uses *uses;
    const struct profile *profile;
    const char *key;
    struct job_runs job_runs;
    struct table jobs, members, lanes, runs;
    uint32_t *lane_by_labels;  // plus 1
    uint32_t *earlier_samples; // by sample: the one before it in its job, plus 1
};

static struct member *member_of(const struct sorter *sorter, const struct lane *lane) {
    return table_row(&sorter->members, (uint32_t)lane->member);
}

static struct lane *lane_of(const struct sorter *sorter, uint32_t sample) {
    return table_row(&sorter->lanes,
                     sorter->lane_by_labels[profile_sample(sorter->profile, sample)->labels] - 1);
}

static bool is_stray(const struct sorter *sorter, const struct lane *lane) {
    return lane->work_ns < STRAY * member_of(sorter, lane)->most_work_ns;
}

// Returns false without memory.
static bool add_lane(struct sorter *sorter, uint32_t labels) {
    const struct profile *profile = sorter->profile;
    const struct job_run *attempt = &sorter->job_runs.all[sorter->job_runs.by_labels[labels]];
    uint32_t known = sorter->members.count;
    uint32_t job = table_intern(&sorter->jobs, (const void *)&attempt);
    uint32_t member =
        table_intern(&sorter->members,
                     &(struct member){attempt, .name = profile_label_value(profile, labels, sorter->key)});
    uint32_t lane = table_intern(
        &sorter->lanes, &(struct lane){profile_label_value(profile, labels, "process"),
                                       profile_label_value(profile, labels, "gpu"), .member = member});
    if (job == NO_ID || member == NO_ID || lane == NO_ID)
        return false;
    if (member == known)
        ((struct member *)table_row(&sorter->members, member))->id =
            ((struct job *)table_row(&sorter->jobs, job))->ranks++;
    ((struct lane *)table_row(&sorter->lanes, lane))->has_rank |=
        !!profile_label_value(profile, labels, keys[0]);
    sorter->lane_by_labels[labels] = lane + 1;
    return true;
}

static struct runs runs_key(const struct sorter *sorter, uint32_t labels) {
    return (struct runs){profile_label_value(sorter->profile, labels, "process"),
                         profile_label_value(sorter->profile, labels, sorter->key),
                         profile_label_value(sorter->profile, labels, TASK_KEY), 0};
}

static int count_runs(struct sorter *sorter) {
    table_truncate(&sorter->runs, 0);
    for (uint32_t id = 0, count = profile_sizes(sorter->profile).samples; id < count; id++) {
        const struct sample *sample = profile_sample(sorter->profile, id);
        if (task_note_of(profile_leaf(sorter->profile, sample->stack)) != NOTE_RUN)
            continue;
        struct runs key = runs_key(sorter, sample->labels);
        uint32_t row = table_intern(&sorter->runs, &key);
        if (row == NO_ID)
            return -ENOMEM;
        ((struct runs *)table_row(&sorter->runs, row))->count += sample->durations.count;
    }
    return 0;
}

static int sort_samples(struct sorter *sorter) {
    const struct profile *profile = sorter->profile;
    struct profile_sizes sizes = profile_sizes(profile);
    table_truncate(&sorter->jobs, 0);
    table_truncate(&sorter->members, 0);
    table_truncate(&sorter->lanes, 0);
    memset(sorter->lane_by_labels, 0, sizes.label_sets * sizeof *sorter->lane_by_labels);
    for (uint32_t id = 0; id < sizes.samples; id++) {
        const struct sample_use *use = &sorter->uses->by_sample[id];
        uint32_t labels = profile_sample(profile, id)->labels;
        if (use->use == USE_NONE ||
            (!sorter->lane_by_labels[labels] && !profile_label_value(profile, labels, sorter->key)))
            continue;
        if (!sorter->lane_by_labels[labels] && !add_lane(sorter, labels))
            return -ENOMEM;
        struct lane *lane = lane_of(sorter, id);
        struct member *member = member_of(sorter, lane);
        struct job *job = table_row(&sorter->jobs, table_find(&sorter->jobs, (const void *)&member->job));
        sorter->earlier_samples[id] = job->last_sample;
        job->last_sample = id + 1;
        lane->work_ns += use->use == USE_WORK ? (double)use->ns : 0;
        member->most_work_ns = lane->work_ns > member->most_work_ns ? lane->work_ns : member->most_work_ns;
    }
    return count_runs(sorter);
}

// One job's lanes, each with its stay, and its sums.
struct tally {
    struct rank_comparison *comparison;
    const struct lane **lanes;
    struct stay *stays;
    size_t lane_count;
    double *own_by_bucket;
    struct table cells; // of struct rank_cell
    struct task_rates rates;
};

// Spills and transfers depend on where the data lay, so they say nothing of a worker's speed. A task's runs
// go with the first of its work.
static int add_task_work(const struct sorter *sorter, const struct sample *sample, struct rank_cell work,
                         struct task_rates *rates) {
    struct runs key = runs_key(sorter, sample->labels);
    if (!key.task || task_part_of(sorter->profile, sample) != PART_OWN)
        return 0;
    uint32_t row = table_find(&sorter->runs, &key);
    struct runs *runs = row == NO_ID ? &key : table_row(&sorter->runs, row);
    int64_t count = runs->count;
    runs->count = 0;
    return task_rates_add(rates, key.task, work, count);
}

static int add_samples(const struct sorter *sorter, const struct job *job, struct tally *tally) {
    for (uint32_t link = job->last_sample; link; link = sorter->earlier_samples[link - 1]) {
        const struct sample_use *use = &sorter->uses->by_sample[link - 1];
        const struct lane *lane = lane_of(sorter, link - 1);
        if (is_stray(sorter, lane))
            continue;
        struct rank *rank = &tally->comparison->ranks[member_of(sorter, lane)->id];
        double ns = (double)(use->ns - use->mpi_ns);
        rank->ns[use->use] += ns;
        rank->ns[USE_COLLECTIVE] += (double)use->mpi_ns;
        tally->comparison->has_collectives |= rank->ns[USE_COLLECTIVE] > 0;
        if (use->use != USE_WORK && use->use != USE_IDLE)
            continue;
        const struct sample *sample = profile_sample(sorter->profile, link - 1);
        tally->own_by_bucket[sample->bucket] += ns;
        struct rank_cell own = {use->line, use->use, rank->id, .ns = ns};
        uint32_t cell = table_intern(&tally->cells, &own);
        bool is_rated = use->use == USE_WORK && sorter->runs.count;
        if (cell == NO_ID || (is_rated && add_task_work(sorter, sample, own, &tally->rates) < 0))
            return -ENOMEM;
        ((struct rank_cell *)table_row(&tally->cells, cell))->ns += ns;
    }
    return 0;
}

static void find_lanes(const struct sorter *sorter, const struct job *job, struct tally *tally) {
    struct rank_comparison *comparison = tally->comparison;
    bool has_rank = false;
    for (uint32_t id = 0; id < sorter->lanes.count; id++) {
        const struct lane *lane = table_row(&sorter->lanes, id);
        struct member *member = member_of(sorter, lane);
        if (member->job != job->attempt || is_stray(sorter, lane))
            continue;
        const struct process *process = profile_find_process(sorter->profile, lane->process);
        if (process && process->start_ns > member->latest_start_ns)
            member->latest_start_ns = process->start_ns;
        comparison->ranks[member->id] = (struct rank){member->name, .id = member->id};
        tally->lanes[tally->lane_count++] = lane;
        has_rank = has_rank || lane->has_rank;
    }
    for (size_t i = 0; i < tally->lane_count; i++) {
        const struct process *process = profile_find_process(sorter->profile, tally->lanes[i]->process);
        struct member *member = member_of(sorter, tally->lanes[i]);
        member->was_restarted |= process && process->end_ns <= member->latest_start_ns;
    }
    comparison->is_pool = sorter->key == keys[WORKER] || !has_rank;
}

// A rank that exited normally counts as present until the job's end. If the ranks never meet, it
// does not matter when it began either.
static struct stay stay_of(const struct sorter *sorter, const struct lane *lane,
                           const struct rank_comparison *comparison) {
    const struct process *process = profile_find_process(sorter->profile, lane->process);
    const struct member *member = member_of(sorter, lane);
    bool is_done =
        process && !comparison->is_pool && process->complete && process->end_ns > member->latest_start_ns;
    if (!process || (is_done && !comparison->has_collectives && !member->was_restarted))
        return (struct stay){0, INT64_MAX, 0};
    return (struct stay){process->start_ns, is_done ? INT64_MAX : process->end_ns, 0};
}

// Divides each rank's sums by its weight, and drops those with too little. `weights` is room for them.
static void weigh(const struct sorter *sorter, struct tally *tally, double *weights) {
    struct rank_comparison *comparison = tally->comparison;
    int64_t end_ns = 0; // the rest of the last bucket is no part of the job
    for (size_t i = 0; i < tally->lane_count; i++) {
        const struct process *process = profile_find_process(sorter->profile, tally->lanes[i]->process);
        end_ns = MAX(end_ns, process ? process->end_ns : INT64_MAX);
    }
    for (size_t i = 0; i < tally->lane_count; i++) {
        tally->stays[i] = stay_of(sorter, tally->lanes[i], comparison);
        tally->stays[i].end_ns = MIN(tally->stays[i].end_ns, end_ns);
    }
    rank_weights_find(tally->stays, tally->lane_count, sorter->profile, tally->own_by_bucket);
    for (size_t i = 0; i < tally->lane_count; i++)
        comparison->ranks[member_of(sorter, tally->lanes[i])->id].weight += tally->stays[i].presence;
    size_t count = comparison->count;
    for (size_t i = 0; i < count; i++) {
        double *weight = &comparison->ranks[i].weight;
        double whole = (double)rounded(*weight);
        weights[i] = *weight = fabs(*weight - whole) < NEARLY * whole ? whole : *weight;
    }
    double least = TOO_BRIEF * median_of(weights, count);
    comparison->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct rank rank = comparison->ranks[i];
        for (enum time_use use = 0; use < TIME_USES && rank.weight > least; use++)
            rank.ns[use] /= rank.weight;
        if (rank.weight > least)
            comparison->ranks[comparison->count++] = rank;
    }
    comparison->too_brief = count - comparison->count;
}

static int compare_job(const struct sorter *sorter, const struct job *job,
                       struct rank_comparison *comparison) {
    comparison->ranks = calloc(job->ranks, sizeof *comparison->ranks);
    uint32_t buckets = profile_sizes(sorter->profile).buckets;
    struct tally tally = {comparison, (const struct lane **)calloc(sorter->lanes.count, sizeof *tally.lanes),
                          calloc(sorter->lanes.count, sizeof *tally.stays),
                          .own_by_bucket = calloc((size_t)buckets + job->ranks, sizeof(double))};
    table_init(&tally.cells, offsetof(struct rank_cell, rank) + sizeof(uint32_t), sizeof(struct rank_cell),
               NO_ID);
    task_rates_init(&tally.rates, job->ranks);
    int result = comparison->ranks && tally.lanes && tally.stays && tally.own_by_bucket ? 0 : -ENOMEM;
    if (result == 0) {
        find_lanes(sorter, job, &tally);
        result = add_samples(sorter, job, &tally);
    }
    if (result == 0)
        weigh(sorter, &tally, tally.own_by_bucket + buckets);
    comparison->by_task = comparison->is_pool && !comparison->has_collectives && tally.rates.has_runs;
    if (result == 0 && comparison->by_task)
        task_rates_compare(&tally.rates, comparison, &tally.cells);
    if (result == 0 && comparison->count > 1)
        result = comparison_judge(comparison, &tally.cells, job->ranks);
    task_rates_free(&tally.rates);
    table_clear(&tally.cells);
    free((void *)tally.lanes);
    free(tally.stays);
    free(tally.own_by_bucket);
    return result;
}

static int by_unevenness(const void *left, const void *right) {
    const struct rank_comparison *a = left;
    const struct rank_comparison *b = right;
    double more = rank_excess_share(b->ranks) - rank_excess_share(a->ranks);
    if (!a->stragglers != !b->stragglers)
        return a->stragglers ? -1 : 1;
    int by_name = strverscmp(a->job ? a->job : "", b->job ? b->job : "");
    return more != 0 ? (more > 0) - (more < 0) : by_name ? by_name : strverscmp(a->run, b->run);
}

static int compare_jobs(struct ranks *ranks, struct sorter *sorter) {
    int result = sort_samples(sorter);
    free(ranks->jobs);
    *ranks = (struct ranks){sorter->key, calloc((size_t)sorter->jobs.count + 1, sizeof *ranks->jobs), 0};
    if (!ranks->jobs)
        return -ENOMEM;
    bool is_estimate = profile_coverage(sorter->profile) < 1;
    for (uint32_t id = 0; id < sorter->jobs.count && result == 0; id++) {
        const struct job *job = table_row(&sorter->jobs, id);
        struct rank_comparison comparison = {job->attempt->job, job->attempt->run, .count = job->ranks,
                                             .is_estimate = is_estimate};
        result = job->ranks > 1 ? compare_job(sorter, job, &comparison) : 0;
        if (result == 0 && comparison.count > 1) {
            ranks->jobs[ranks->count++] = comparison;
        } else {
            free(comparison.ranks);
            free(comparison.lines);
        }
    }
    qsort(ranks->jobs, ranks->count, sizeof *ranks->jobs, by_unevenness);
    return result;
}

static bool has_several(const struct profile *profile, const char *key) {
    const char *first = NULL;
    for (uint32_t id = 0, count = profile_sizes(profile).label_sets; id < count; id++) {
        const char *value = profile_label_value(profile, id, key);
        if (value && first && value != first)
            return true;
        first = first ? first : value;
    }
    return false;
}

bool ranks_are_several(const struct profile *profile) {
    for (size_t i = 0; i < KEYS; i++)
        if (has_several(profile, keys[i]))
            return true;
    return false;
}

int ranks_compare(struct ranks *ranks, const struct time_uses *uses, const char *wanted_key) {
    const struct profile *profile = uses->rows->profile;
    struct profile_sizes sizes = profile_sizes(profile);
    const char *tried[] = {NULL, keys[0], keys[WORKER]};
    for (size_t i = 0; i < KEYS && wanted_key; i++)
        tried[0] = strcmp(keys[i], wanted_key) == 0 ? keys[i] : tried[0];
    *ranks = (struct ranks){0};
    struct sorter sorter = {uses, profile, .lane_by_labels = calloc(sizes.label_sets, sizeof(uint32_t)),
                            .earlier_samples = calloc((size_t)sizes.samples + 1, sizeof(uint32_t))};
    table_init(&sorter.jobs, offsetof(struct job, ranks), sizeof(struct job), NO_ID);
    table_init(&sorter.members, offsetof(struct member, id), sizeof(struct member), NO_ID);
    table_init(&sorter.lanes, offsetof(struct lane, work_ns), sizeof(struct lane), NO_ID);
    table_init(&sorter.runs, offsetof(struct runs, count), sizeof(struct runs), NO_ID);
    int result = sorter.lane_by_labels && sorter.earlier_samples ? 0 : -ENOMEM;
    if (result == 0 && ranks_are_several(profile))
        result = job_runs_find(&sorter.job_runs, profile);
    for (size_t i = 0; i < sizeof tried / sizeof *tried && result == 0 && !ranks->count; i++) {
        sorter.key = tried[i];
        if (sorter.key && sorter.job_runs.count && has_several(profile, sorter.key))
            result = compare_jobs(ranks, &sorter);
    }
    job_runs_free(&sorter.job_runs);
    table_clear(&sorter.jobs);
    table_clear(&sorter.members);
    table_clear(&sorter.lanes);
    table_clear(&sorter.runs);
    free(sorter.lane_by_labels);
    free(sorter.earlier_samples);
    return result;
}

void ranks_free(struct ranks *ranks) {
    for (size_t i = 0; i < ranks->count; i++) {
        free(ranks->jobs[i].ranks);
        free(ranks->jobs[i].lines);
    }
    free(ranks->jobs);
}

double ranks_held_up_ns(const struct ranks *ranks) {
    double sum_ns = 0;
    for (size_t job = 0; job < ranks->count; job++) {
        const struct rank *all = ranks->jobs[job].ranks;
        for (size_t i = 1; i < ranks->jobs[job].count && all->straggles; i++) {
            double ns = all[i].ns[USE_COLLECTIVE] - all->ns[USE_COLLECTIVE];
            sum_ns += ns > 0 ? ns * all[i].weight : 0;
        }
    }
    return sum_ns;
}
