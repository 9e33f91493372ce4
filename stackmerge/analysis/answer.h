// What a person should see first of a profile: its steps, what was set aside, the findings, and the ranks.
// Its strings last as long as it and the profile both do.
#pragma once

#include "stackmerge/analysis/attribution/held.h"
#include "stackmerge/analysis/findings/findings.h"

struct answer {
    struct steps steps;
    struct phase_total phases[SHOWN_PHASES];
    struct table gpus;  // of struct gpu_use
    uint32_t pause_row; // the line that the host ran for most of the pauses, or NO_ID
    struct tasks tasks; // in the steady phase
    struct status status;
    struct findings findings; // none if it has unrelated jobs
    struct ranks ranks;       // compared over the whole profile
    struct rows rows;
    struct time_uses times;
    struct efficiencies efficiencies;
    struct efficiency efficiency; // of the steady phase
    struct held peak;             // added up over the processes and GPUs
};

// The profile has its phases as labels, and `steps` came with them. `rank_key` is as for ranks_compare. The
// answer must stay where it is. Returns 0 or -ENOMEM; call answer_free after either.
int answer_build(struct answer *answer, const struct profile *profile, struct steps steps,
                 const char *rank_key);
// It may also be all zero.
void answer_free(struct answer *answer);
