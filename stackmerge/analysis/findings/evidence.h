// What each line of the user's code does again and again. Warming up leaves no evidence, nor does waiting for
// other ranks.
#pragma once

#include "stackmerge/analysis/attribution/time_use.h"

enum symptom {
    SYMPTOM_WAITS,             // calls that block
    SYMPTOM_GAPS_AFTER_WAIT,   // at the line of the wait
    SYMPTOM_STALLS_AFTER_WAIT, // the same
    SYMPTOM_STALLS,            // at the line that ended them
    SYMPTOM_LAUNCH_GAPS,       // before kernels, and not after a wait
    SYMPTOM_KERNELS,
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
    struct time_span span; // in whole buckets
    // The name that goes with its longest sample: the call, the copy, the kernel or the line before.
    const char *detail;
    int64_t detail_ns;
    bool follows_wait; // that sample does
};

struct line_evidence {
    const char *name; // the key: one of the rows' names
    uint32_t row;     // NO_ID if the line launches and calls nothing
    struct symptom_totals symptoms[SYMPTOMS];
};

struct evidence {
    struct table lines; // of struct line_evidence
    int64_t late_ns;    // all recurring gaps that a late launch ended
    int64_t waiting_ns; // gaps that no line is to blame for
};

// Returns 0 or -ENOMEM; call table_clear on the lines after either.
int evidence_gather(struct evidence *evidence, const struct time_uses *uses);
// NULL if there is none.
const struct line_evidence *evidence_of(const struct evidence *evidence, const struct rows *rows,
                                        const char *line);
