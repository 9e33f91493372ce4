#include "collector/settings/placement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANK, LOCAL_RANK, JOB };

static const char *const keys[LAUNCHER_LABELS] = {"rank", "local_rank", "job"};

// The innermost first: torchrun and mpirun are often started by Slurm, whose variables they pass on.
static const struct {
    const char *rank, *local_rank;
    const char *also_set; // must be set too, since anything may call a variable RANK
} launchers[] = {{"RANK", "LOCAL_RANK", "WORLD_SIZE"},
                 {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", NULL},
                 {"PMI_RANK", "MPI_LOCALRANKID", NULL},
                 {"SLURM_PROCID", "SLURM_LOCALID", NULL}};

static const char *number_in(const char *variable) {
    const char *text = getenv(variable);
    size_t digits = text ? strspn(text, "0123456789") : 0;
    return digits && digits < MAX_LAUNCHER_VALUE && !text[digits] ? text : NULL;
}

static void keep(struct placement *placement, int label, const char *value) {
    (void)snprintf(placement->values[label], MAX_LAUNCHER_VALUE, "%s", value ? value : "");
}

void placement_read(struct placement *placement) {
    memset(placement, 0, sizeof *placement);
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *rank = number_in(launchers[i].rank);
        if (!rank || (launchers[i].also_set && !number_in(launchers[i].also_set)))
            continue;
        if (!*placement->values[RANK])
            keep(placement, RANK, rank);
        // srun sets PMI_RANK too, but leaves the local rank to its own variable.
        if (!*placement->values[LOCAL_RANK] && strcmp(rank, placement->values[RANK]) == 0)
            keep(placement, LOCAL_RANK, number_in(launchers[i].local_rank));
    }
    const char *job = number_in("SLURM_JOB_ID");
    job = job ? job : getenv("TORCHELASTIC_RUN_ID");
    keep(placement, JOB, job && strcmp(job, "none") != 0 ? job : NULL); // torchrun's word for no id
}

size_t placement_labels(const struct placement *placement, struct label labels[LAUNCHER_LABELS]) {
    size_t count = 0;
    for (size_t i = 0; i < LAUNCHER_LABELS; i++)
        if (*placement->values[i])
            labels[count++] = (struct label){keys[i], placement->values[i]};
    return count;
}
