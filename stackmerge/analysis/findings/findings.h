// The faults that a profile gives evidence of, ranked by the time that fixing each could save.
// docs/findings.md has the rules.
#pragma once

#include "stackmerge/analysis/ranks/ranks.h"

enum finding_kind {
    FINDING_SYNCHRONISE,
    FINDING_PAGEABLE,
    FINDING_LAUNCH_BOUND,
    FINDING_STARVED,
    FINDING_CHURN,
    FINDING_COMMUNICATION,
    FINDING_KINDS
};

// Its strings last as long as the rows do.
struct finding {
    enum finding_kind kind;
    int64_t stake_ns;
    uint32_t row;          // its line's, or NO_ID
    const char *line;      // that line's name
    const char *detail;    // the call that waits, the copy, the line before a stall or the kernel; or NULL
    const char *free_line; // for churn, the line with the longest frees
    int64_t count;         // of waits, copies, kernels, stalls or allocations
    int64_t ns;            // the time that those took
    int64_t bytes;
    size_t other_lines; // that it stands for too
    bool has_straggler; // and the wait for it is no part of the stake
};

enum { MAX_FINDINGS = 5 };

struct findings {
    struct finding all[MAX_FINDINGS];
    size_t count;
    int64_t active_ns; // what the stakes are a share of: the GPUs' time, without start-up and single stalls
    bool are_estimates;
};

// `uses` is a table of struct gpu_use. Returns 0 or -ENOMEM.
int findings_build(struct findings *findings, const struct time_uses *times, const struct ranks *ranks,
                   const struct table *uses);
