// The faults that a profile's steady phase gives evidence of, ranked by the time that fixing each could save.
// One that ends the job comes before those.
// Each kind has a file here, with its rule and its words. docs/findings.md has the rules too.
#pragma once

#include "base/text.h"
#include "stackmerge/analysis/attribution/efficiency.h"
#include "stackmerge/analysis/attribution/tasks.h"
#include "stackmerge/analysis/ranks/ranks.h"
#include "stackmerge/analysis/status/status.h"
#include "stackmerge/timeline/phases/phases.h"

enum finding_kind {
    FINDING_SYNCHRONISE,
    FINDING_PAGEABLE,
    FINDING_LAUNCH_BOUND,
    FINDING_STARVED,
    FINDING_CHURN,
    FINDING_COMMUNICATION,
    FINDING_RECOMPILATION,
    FINDING_SPILLING,
    FINDING_TRANSFERS,
    FINDING_SMALL_CHUNKS,
    FINDING_TENSOR_CORES,
    FINDING_ALIGNMENT,
    FINDING_BANDWIDTH,
    FINDING_OUT_OF_MEMORY,
    FINDING_LEAK,
    FINDING_STUCK,
    FINDING_KINDS
};

struct finding_kind_info {
    const char *name;   // for programs
    enum metric metric; // whose flame graph shows it
    bool is_work;       // its time is the GPU's own, so it has no cause in common with another kind
};

extern const struct finding_kind_info finding_kind_infos[FINDING_KINDS];

// Its pointers last as long as the rows do.
struct finding {
    enum finding_kind kind;
    const char *title;
    int64_t stake_ns;
    int64_t count;                   // of waits, copies, kernels, stalls, allocations or compilations
    uint32_t row;                    // of the line that has its samples, or NO_ID
    const char *name;                // that line's, or that of a library's function below it
    const struct frame *frame;       // of that name, or NULL
    int64_t aside_ns;                // of the stake, what lies outside the steady phase
    char evidence[768], advice[512]; // printable
    int64_t margin_ns;               // of the stake, if that is an estimate
    bool is_of_kernel;               // GPU time shows it, whatever its kind
    // One about memory or a hang has these in place of a time at stake.
    struct number_text stake, share;
    int64_t bytes;                          // asked for, or held by the line that leaks
    int64_t bytes_per_second, time_left_ns; // of a leak
};

enum { MAX_FINDINGS = 5 };

struct findings {
    struct finding all[MAX_FINDINGS];
    size_t count;
    int64_t steady_ns, steps;     // of all GPUs
    bool are_estimates, are_sums; // the second: over several GPUs or processes
};

// Of all GPUs. `steps` is 0 if there are none, and a lane is one process's use of one GPU.
struct steady_phase {
    int64_t total_ns, steps;
    int64_t between_ns;        // what is part of no step
    const struct table *lanes; // of struct gpu_use
};

// The profile has its phases as labels. Returns 0 or -ENOMEM.
int findings_build(struct findings *findings, const struct time_uses *times, const struct ranks *ranks,
                   const struct tasks *tasks, const struct efficiencies *efficiencies,
                   const struct status *status, struct steady_phase steady);

// Such as "80.1 ms a step", or "an estimated 1.20 s".
struct number_text finding_stake(const struct finding *finding, const struct findings *all);
// Of the time that it is part of, such as "46% of the time".
struct number_text finding_share(const struct finding *finding, const struct findings *all);
