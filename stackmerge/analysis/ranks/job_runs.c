#include "stackmerge/analysis/ranks/job_runs.h"

#include "base/prefix.h"
#include "stackmerge/model/task_notes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

// Of the attempts that are under way, so many of the latest are tried for a new run.
enum { MAX_TRIED = 64 };

// A process, as a part of one job.
struct member {
    const char *process_id, *job; // the key
    const char *place;            // its worker or its rank, or NULL
    bool is_worker;
    struct process process;
    uint32_t group, next_of_run, earlier_of_group; // the last two are members, or NO_ID
};

// Members whose times overlap, one after another.
struct group {
    const struct member *first;
    int64_t end_ns;
    uint32_t latest, attempt;
};

// A number under a pair of strings or ids.
struct entry {
    uintptr_t a, b; // the key
    int64_t value;
};

struct finder {
    struct table members;
    uint32_t *order; // of the members, by their start
    struct group *groups;
    uint32_t group_count;
    struct table entries;
    int64_t nowhere; // the entry that there was no memory for
    bool failed;
};

static struct member *member_at(const struct finder *finder, uint32_t id) {
    return table_row(&finder->members, id);
}

// Zero at first.
static int64_t *entry(struct finder *finder, uintptr_t a, uintptr_t b) {
    uint32_t row = table_intern(&finder->entries, &(struct entry){a, b, 0});
    finder->failed = finder->failed || row == NO_ID;
    return row == NO_ID ? &finder->nowhere : &((struct entry *)table_row(&finder->entries, row))->value;
}

// Gives each label set its member's id plus 1.
static void find_members(struct finder *finder, const struct profile *profile, uint32_t *by_labels) {
    for (uint32_t id = 0; id < profile_sizes(profile).samples && !finder->failed; id++) {
        uint32_t labels = profile_sample(profile, id)->labels;
        // The scheduler's notes name a worker but no process, so they would take that worker's place.
        if (by_labels[labels] ||
            task_note_of(profile_leaf(profile, profile_sample(profile, id)->stack)) != TASK_NOTES)
            continue;
        struct member key = {profile_label_value(profile, labels, "process"),
                             .job = profile_label_value(profile, labels, "job")};
        by_labels[labels] = table_intern(&finder->members, &key) + 1;
        finder->failed = !by_labels[labels];
        if (finder->failed)
            return;
        struct member *member = member_at(finder, by_labels[labels] - 1);
        const struct process *process = profile_find_process(profile, key.process_id);
        const char *worker = profile_label_value(profile, labels, WORKER_KEY);
        member->process =
            process ? *process : (struct process){.run = "", .command = "", .end_ns = INT64_MAX};
        if (!member->is_worker && (worker || !member->place))
            member->place = worker ? worker : profile_label_value(profile, labels, "rank");
        member->is_worker = member->is_worker || worker;
    }
}

// Workers are often started as one job each.
static void drop_jobs_of_one(struct finder *finder) {
    for (uint32_t id = 0; id < finder->members.count; id++) {
        const struct member *member = member_at(finder, id);
        int64_t *place = entry(finder, (uintptr_t)member->job, 0);
        if (*place && member->place && *place != (intptr_t)member->place)
            return;
        *place = *place ? *place : (intptr_t)member->place;
    }
    for (uint32_t id = 0; id < finder->members.count && finder->entries.count > 1; id++)
        member_at(finder, id)->job = NULL;
}

static int by_start(const void *left, const void *right, void *finder) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int64_t a_ns = member_at(finder, a)->process.start_ns;
    int64_t b_ns = member_at(finder, b)->process.start_ns;
    return a_ns != b_ns ? (a_ns > b_ns) - (a_ns < b_ns) : (a > b) - (a < b);
}

static void link_runs(struct finder *finder) {
    for (uint32_t at = finder->members.count; at-- > 0;) {
        struct member *member = member_at(finder, finder->order[at]);
        int64_t *first = entry(finder, (uintptr_t)member->process.run, (uintptr_t)member->job);
        member->next_of_run = (uint32_t)*first - 1;
        *first = finder->order[at] + 1;
    }
}

// Ranks under separate launchers belong together, unless one would be there twice or they run other programs.
static bool has_room_for(struct finder *finder, uint32_t id, const struct member *first_of_run) {
    const struct group *group = &finder->groups[id];
    if (group->first->job != first_of_run->job || group->end_ns <= first_of_run->process.start_ns ||
        (!first_of_run->job && !first_of_run->is_worker &&
         group->first->process.command != first_of_run->process.command))
        return false;
    for (const struct member *member = first_of_run;; member = member_at(finder, member->next_of_run)) {
        if (member->place && *entry(finder, id, (uintptr_t)member->place) > member->process.start_ns)
            return false;
        if (member->next_of_run == NO_ID)
            return true;
    }
}

// The entries are a run's latest group plus 1, and until when each place in a group is taken.
static void form_groups(struct finder *finder) {
    for (uint32_t at = 0; at < finder->members.count && !finder->failed; at++) {
        struct member *member = member_at(finder, finder->order[at]);
        uint32_t id = (uint32_t)*entry(finder, (uintptr_t)member->process.run, (uintptr_t)member->job) - 1;
        if (id >= finder->group_count || finder->groups[id].end_ns <= member->process.start_ns)
            id = NO_ID;
        for (uint32_t tried = 1; id == NO_ID && tried <= MIN(finder->group_count, MAX_TRIED); tried++)
            id = has_room_for(finder, finder->group_count - tried, member) ? finder->group_count - tried
                                                                           : NO_ID;
        if (id == NO_ID)
            finder->groups[id = finder->group_count++] = (struct group){member, 0, NO_ID, NO_ID};
        member->group = id;
        member->earlier_of_group = finder->groups[id].latest;
        finder->groups[id].latest = finder->order[at];
        finder->groups[id].end_ns = MAX(finder->groups[id].end_ns, member->process.end_ns);
        *entry(finder, (uintptr_t)member->process.run, (uintptr_t)member->job) = id + 1;
        int64_t *taken_ns = entry(finder, id, (uintptr_t)member->place);
        *taken_ns = MAX(*taken_ns, member->process.end_ns);
    }
}

// Ranks that never meet may run one after the other. So a group continues the attempt before it in its job,
// or else in its run, unless a place comes up again. The entries are that attempt plus 1, and its places.
static void form_attempts(struct finder *finder, struct job_runs *job_runs) {
    for (uint32_t id = 0; id < finder->group_count; id++) {
        struct group *group = &finder->groups[id];
        const struct member *first = group->first;
        uintptr_t owner = (uintptr_t)(first->job ? first->job : first->process.run);
        group->attempt = (uint32_t)*entry(finder, owner, 0) - 1;
        for (uint32_t at = group->latest; at != NO_ID && group->attempt != NO_ID;
             at = member_at(finder, at)->earlier_of_group) {
            const char *place = member_at(finder, at)->place;
            if (place && *entry(finder, group->attempt, (uintptr_t)place))
                group->attempt = NO_ID;
        }
        if (group->attempt == NO_ID)
            job_runs->all[group->attempt = job_runs->count++] =
                (struct job_run){first->job, first->process.run};
        *entry(finder, owner, 0) = group->attempt + 1;
        for (uint32_t at = group->latest; at != NO_ID; at = member_at(finder, at)->earlier_of_group)
            *entry(finder, group->attempt, (uintptr_t)member_at(finder, at)->place) = true;
    }
}

static void run_step(struct finder *finder, void (*step)(struct finder *)) {
    if (!finder->failed)
        step(finder);
    table_truncate(&finder->entries, 0);
}

int job_runs_find(struct job_runs *job_runs, const struct profile *profile) {
    *job_runs = (struct job_runs){.by_labels = calloc(profile_sizes(profile).label_sets, sizeof(uint32_t))};
    struct finder finder = {.failed = !job_runs->by_labels};
    table_init(&finder.members, offsetof(struct member, place), sizeof(struct member), NO_ID);
    table_init(&finder.entries, offsetof(struct entry, value), sizeof(struct entry), NO_ID);
    if (job_runs->by_labels)
        find_members(&finder, profile, job_runs->by_labels);
    size_t room = (size_t)finder.members.count + 1;
    finder.order = calloc(room, sizeof *finder.order);
    finder.groups = calloc(room, sizeof *finder.groups);
    job_runs->all = calloc(room, sizeof *job_runs->all);
    finder.failed = finder.failed || !finder.order || !finder.groups || !job_runs->all;
    if (!finder.failed) {
        for (uint32_t id = 0; id < finder.members.count; id++)
            finder.order[id] = id;
        qsort_r(finder.order, finder.members.count, sizeof *finder.order, by_start, &finder);
    }
    run_step(&finder, drop_jobs_of_one);
    run_step(&finder, link_runs);
    run_step(&finder, form_groups);
    if (!finder.failed && job_runs->all)
        form_attempts(&finder, job_runs);
    for (uint32_t set = 0; set < profile_sizes(profile).label_sets && job_runs->by_labels && !finder.failed;
         set++)
        if (job_runs->by_labels[set])
            job_runs->by_labels[set] =
                finder.groups[member_at(&finder, job_runs->by_labels[set] - 1)->group].attempt;
    table_clear(&finder.members);
    table_clear(&finder.entries);
    free(finder.order);
    free(finder.groups);
    return finder.failed ? -ENOMEM : 0;
}

bool job_runs_are_unrelated(const struct profile *profile) {
    struct job_runs job_runs;
    bool failed = job_runs_find(&job_runs, profile) < 0;
    bool are_several = false;
    bool are_ranks = true;
    const char *first_run = NULL;
    for (uint32_t id = 0; id < profile_sizes(profile).samples && !failed; id++) {
        uint32_t labels = profile_sample(profile, id)->labels;
        const struct process *process =
            profile_find_process(profile, profile_label_value(profile, labels, "process"));
        if (!process || starts_with(process->id, process->run))
            continue; // it had no launcher
        first_run = first_run ? first_run : process->run;
        are_several = are_several || process->run != first_run;
        are_ranks = are_ranks && job_runs.count == 1 && profile_label_value(profile, labels, "rank");
    }
    job_runs_free(&job_runs);
    return failed || (are_several && !are_ranks);
}

void job_runs_free(struct job_runs *job_runs) {
    free(job_runs->all);
    free(job_runs->by_labels);
}
