// What each line does again and again in the steady phase. Waiting leaves no evidence if it is for
// other ranks. Nor does what belongs to a worker's spilling, its transfers or its small tasks, which have
// findings of their own.
#pragma once

#include "stackmerge/analysis/attribution/tasks.h"
#include "stackmerge/analysis/attribution/time_use.h"

enum symptom {
    SYMPTOM_WAITS,             // calls that block
    SYMPTOM_GAPS_AFTER_WAIT,   // at the line of the wait
    SYMPTOM_STALLS_AFTER_WAIT, // the same, where the host was not sampled
    SYMPTOM_STALLS,            // those too, at the line that ended them
    SYMPTOM_HOST_STALLS,       // at the line that ran meanwhile
    SYMPTOM_LAUNCH_GAPS, // before kernels, memsets and copies that do not block; not after a wait. Without
                         // what recording added
    SYMPTOM_LAUNCHES,    // the calls, of kernels
    SYMPTOM_KERNELS,     // launched one by one, not in a graph
    SYMPTOM_COMMUNICATION,
    SYMPTOM_PAGEABLE_COPIES,
    SYMPTOM_PAGEABLE_CALLS,
    SYMPTOM_PAGEABLE_GAPS,
    SYMPTOM_ALLOCATIONS,
    SYMPTOM_FREES,
    SYMPTOMS
};

struct symptom_totals {
    int64_t count, ns, bytes;
    struct time_span span;      // in whole buckets
    struct durations durations; // of stalls
    const struct sample *longest;
    int64_t longest_ns;
    const char *detail; // the name that goes with that: the call, the copy, the kernel or the line before
};

struct line_evidence {
    const char *name; // the key: one of the rows' names
    uint32_t row;     // NO_ID if the line launches and calls nothing
    struct symptom_totals symptoms[SYMPTOMS];
};

// One that is over so soon that handing it out takes longer than its kernels.
struct small_task {
    const char *name; // the key
    const struct task_row *row;
    int64_t gaps_ns;    // before its launches, but for stalls at the user's own lines
    int64_t between_ns; // before its runs
    uint32_t busiest;   // a sample of its work
    int64_t busiest_ns;
};

struct evidence {
    struct table lines;       // of struct line_evidence
    struct table small_tasks; // of struct small_task
    int64_t late_ns;          // all recurring gaps that a late launch ended
    int64_t launch_cost_ns;   // what recording added to each launch in an exact bucket
    int64_t totals[DENSE_METRICS], margins[DENSE_METRICS]; // of the steady phase, if it has estimates
    bool replays_graphs, has_fused_kernels;
};

// Returns 0 or -ENOMEM; call evidence_free after either.
int evidence_gather(struct evidence *evidence, const struct time_uses *uses, const struct tasks *tasks);
void evidence_free(struct evidence *evidence);

static inline const struct line_evidence *evidence_at(const struct evidence *evidence, uint32_t id) {
    return table_row(&evidence->lines, id);
}

// NULL if there is none.
const struct line_evidence *evidence_of(const struct evidence *evidence, const struct rows *rows,
                                        const char *line);
