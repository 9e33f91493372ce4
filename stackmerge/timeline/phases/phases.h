// Tells a job's steady work from what is set aside: start-up, compilation, single pauses and teardown.
// docs/findings.md has the rules.
#pragma once

#include "base/error.h"
#include "stackmerge/model/profile.h"
#include "stackmerge/model/reading_labels.h"

enum phase {
    PHASE_START_UP,
    PHASE_COMPILATION,
    PHASE_STEADY,
    PHASE_PAUSE,
    PHASE_TEARDOWN,
    SHOWN_PHASES,
    PHASE_RECOMPILATION = SHOWN_PHASES, // after the first steps. It is shown as compilation
    PHASES
};

// The values of the label PHASE_KEY.
extern const char *const phase_names[PHASES];

// Which phases a user asks to see.
enum phase_choice { PHASE_CHOICE_DEFAULT, PHASE_CHOICE_STEADY, PHASE_CHOICE_ALL };

// `word` is NULL for the default. Returns the choice, or -EINVAL.
int phase_choice_read(const char *word, struct error *error);

// With several GPUs or processes, those of the one with the median step. All zero if there are no steps.
struct steps {
    int64_t count, median_ns, busy_ns;
    int64_t mean_ns;
    int64_t between_ns; // steady time that is part of no step, as evaluation is
    int64_t all_count;  // added up over the processes and GPUs
    int64_t margin_ns;  // of the median. 0 unless a budget has left launches out
};

// A copy in which what is set aside has the label PHASE_KEY. No total differs, but by what
// unfinished.h and unsampled.h add. NULL without memory.
struct profile *phases_label(const struct profile *profile, struct steps *steps);

// The rest is for such a copy, or a part of one.

enum phase phase_of(const struct profile *profile, uint32_t labels);
// A copy of its steady phase. Memory that is held stays whole. NULL without memory.
struct profile *phases_keep_steady(const struct profile *profile);

// Added up over the processes and GPUs.
struct phase_total {
    int64_t total_ns, gpu_ns, idle_ns;
    int64_t gaps; // how many
};

void phases_total(const struct profile *profile, struct phase_total totals[SHOWN_PHASES]);
