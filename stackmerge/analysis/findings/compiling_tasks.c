// Tasks that compile at one place in most of their runs. A worker's first runs must, so each is counted
// apart.
#include "stackmerge/analysis/findings/judge.h"

#include <errno.h>
#include <sys/param.h>

// With a shape of 0, the task's runs in that process.
struct tally {
    const char *process, *task; // the key, with the next
    uint64_t shape;
    int64_t count, ns;
    uint32_t longest; // a sample
    int64_t longest_ns;
    int64_t longest_run_ns;
};

static struct tally *tally_of(struct table *tallies, struct tally key) {
    uint32_t id = table_intern(tallies, &key);
    return id == NO_ID ? NULL : table_row(tallies, id);
}

static int count_sample(const struct judge *judge, struct table *tallies, uint32_t id) {
    const struct profile *profile = judge->rows->profile;
    const struct sample *sample = profile_sample(profile, id);
    struct tally key = {profile_label_value(profile, sample->labels, "process"),
                        .task = profile_label_value(profile, sample->labels, TASK_KEY)};
    if (profile_subject(profile, sample) == SUBJECT_GAP &&
        phase_of(profile, sample->labels) == PHASE_COMPILATION)
        key.shape = judge->times->repeats.places[profile_stack(profile, sample->subject)->parent].shape;
    if (!key.task || (!key.shape && task_part_of(profile, sample) != PART_RUN))
        return 0;
    struct tally *tally = tally_of(tallies, key);
    if (!tally)
        return -ENOMEM;
    tally->count += sample->durations.count;
    tally->longest_run_ns = MAX(tally->longest_run_ns, sample->durations.max);
    tally->ns += sample->values[METRIC_IDLE];
    if (sample->values[METRIC_IDLE] >= tally->longest_ns) {
        tally->longest = id;
        tally->longest_ns = sample->values[METRIC_IDLE];
    }
    return 0;
}

static void offer(struct judge *judge, const struct tally *worst, int64_t runs, const struct tally *all) {
    struct finding finding = judge_finding_of(judge, FINDING_RECOMPILATION,
                                              "Tasks compile kernels again and again", worst->longest);
    finding.stake_ns = finding.aside_ns = all->ns;
    finding.count = all->count;
    TEXT_APPEND(finding.evidence,
                "On one worker, the task %.200s compiles here %s times in %s runs, for %s each.", worst->task,
                text_of_count(worst->count).text, text_of_count(runs).text,
                text_of_duration(worst->ns / worst->count).text);
    TEXT_APPEND(finding.advice, "Define the kernel once, at the top of a module that the workers import, and "
                                "pass what changes as its "
                                "arguments. Keep the chunks' types and shapes alike.");
    judge_offer(judge, &finding, (struct time_span){0});
}

int judge_compiling_tasks(struct judge *judge) {
    struct table tallies;
    table_init(&tallies, offsetof(struct tally, count), sizeof(struct tally), NO_ID);
    uint32_t samples = judge->tasks->runs ? profile_sizes(judge->rows->profile).samples : 0;
    int result = 0;
    for (uint32_t id = 0; id < samples && result == 0; id++)
        result = count_sample(judge, &tallies, id);
    const struct tally *worst = NULL;
    int64_t worst_runs = 0;
    struct tally all = {0};
    for (uint32_t id = 0; id < tallies.count; id++) {
        const struct tally *tally = table_row(&tallies, id);
        uint32_t row = table_find(&tallies, &(struct tally){tally->process, .task = tally->task});
        const struct tally *runs = row == NO_ID ? &(struct tally){0} : table_row(&tallies, row);
        // What one run could hold may be a warm-up, which compiles many kernels from one loop.
        if (!tally->shape || runs->count < MIN_REPEATS || tally->count < MAX(MIN_REPEATS, runs->count / 2) ||
            runs->longest_run_ns > tally->ns / 2)
            continue;
        all.count += tally->count - 1;
        all.ns += tally->ns - tally->ns / tally->count;
        if (!worst || tally->ns > worst->ns) {
            worst = tally;
            worst_runs = runs->count;
        }
    }
    if (result == 0 && worst)
        offer(judge, worst, worst_runs, &all);
    table_clear(&tallies);
    return result;
}
