// Workers that had nothing to run while tasks waited, by the scheduler's notes.
#include "stackmerge/analysis/findings/judge.h"

#include <errno.h>
#include <sys/param.h>

// A worker is often without work for a moment, as a graph ends.
#define SHORTEST_NS SECOND

struct worker {
    const char *name; // the key
    int64_t ns, paused_ns, notes;
};

static void offer(struct judge *judge, const struct worker *worst, const struct worker *all,
                  uint32_t workers) {
    struct finding finding = {FINDING_STARVED,
                              "A worker has nothing to do while tasks wait",
                              all->ns,
                              all->notes,
                              NO_ID,
                              worst->name,
                              .aside_ns = all->ns};
    bool is_paused = worst->paused_ns > worst->ns / 2;
    TEXT_APPEND(finding.evidence, "For %s this worker %s.", text_of_duration(worst->ns).text,
                is_paused ? "was paused for want of host memory, and tasks waited"
                          : "had no task, and others had more than they could run");
    if (workers > 1)
        TEXT_APPEND(finding.evidence, " So it was with %u more, for %s in all.", workers - 1,
                    text_of_duration(all->ns - worst->ns).text);
    TEXT_APPEND(
        finding.advice, "%s",
        is_paused
            ? "Raise its memory_limit or distributed.worker.memory.pause, or keep less on the host."
            : "Spread the data with client.rebalance() or more chunks. If tasks are tied to workers, give "
              "allow_other_workers=True, and keep distributed.scheduler.work-stealing on.");
    judge_offer(judge, &finding, (struct time_span){0});
}

int judge_idle_workers(struct judge *judge) {
    const struct profile *profile = judge->rows->profile;
    struct table workers;
    table_init(&workers, sizeof(const char *), sizeof(struct worker), NO_ID);
    struct worker all = {0};
    struct worker worst = {0};
    int result = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        enum task_note note = task_note_of(profile_leaf(profile, sample->stack));
        const char *name = note == NOTE_STARVED || note == NOTE_PAUSED
                               ? profile_label_value(profile, sample->labels, WORKER_KEY)
                               : NULL;
        uint32_t row = name ? table_intern(&workers, (const void *)&name) : NO_ID;
        result = name && row == NO_ID ? -ENOMEM : 0;
        if (row == NO_ID)
            continue;
        struct worker *worker = table_row(&workers, row);
        int64_t ns = sample->values[METRIC_RANGE_TIME];
        worker->ns += ns;
        worker->paused_ns += note == NOTE_PAUSED ? ns : 0;
        worst = worker->ns > worst.ns ? *worker : worst;
        all.ns += ns;
        all.notes += sample->durations.count;
    }
    if (result == 0 && worst.ns >= SHORTEST_NS && judge->tasks->count)
        offer(judge, &worst, &all, workers.count);
    table_clear(&workers);
    return result;
}
