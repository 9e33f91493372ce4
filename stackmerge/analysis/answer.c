#include "stackmerge/analysis/answer.h"

#include "stackmerge/timeline/gpu_use.h"

#include <errno.h>
#include <stdlib.h>

static int find_pause_row(struct answer *answer) {
    const struct profile *profile = answer->rows.profile;
    int64_t *paused_ns = calloc((size_t)answer->rows.table.count + 1, sizeof *paused_ns);
    if (!paused_ns)
        return -ENOMEM;
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        uint32_t row = answer->times.by_sample[id].line;
        if (row == NO_ID || !answer->rows.by_stack[sample->stack].host ||
            phase_of(profile, sample->labels) != PHASE_PAUSE)
            continue;
        paused_ns[row] += sample->values[METRIC_IDLE];
        if (paused_ns[row] > answer->phases[PHASE_PAUSE].total_ns / 2)
            answer->pause_row = row;
    }
    free(paused_ns);
    return 0;
}

static void add_up_efficiency(struct answer *answer) {
    const struct profile *profile = answer->rows.profile;
    for (uint32_t id = 0; answer->efficiencies.has_any && id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct efficiency own = efficiency_of(&answer->efficiencies, sample);
        if (phase_of(profile, sample->labels) == PHASE_STEADY)
            efficiency_add(&answer->efficiency, &own);
    }
}

int answer_build(struct answer *answer, const struct profile *profile, struct steps steps,
                 const char *rank_key) {
    *answer = (struct answer){.steps = steps, .pause_row = NO_ID};
    phases_total(profile, answer->phases);
    int result = rows_init(&answer->rows, profile);
    if (result == 0)
        result = gpu_uses_build(&answer->gpus, profile);
    if (result == 0)
        result = time_uses_build(&answer->times, &answer->rows);
    if (result == 0)
        result = efficiencies_build(&answer->efficiencies, &answer->rows);
    if (result == 0)
        add_up_efficiency(answer);
    if (result == 0)
        result = ranks_compare(&answer->ranks, &answer->times, rank_key);
    if (result == 0)
        result = tasks_build(&answer->tasks, profile, true);
    if (result == 0)
        result = status_build(&answer->status, profile, clock_ns(CLOCK_REALTIME));
    if (result == 0)
        result = findings_build(&answer->findings, &answer->times, &answer->ranks, &answer->tasks,
                                &answer->efficiencies, &answer->status,
                                (struct steady_phase){answer->phases[PHASE_STEADY].total_ns, steps.all_count,
                                                      steps.between_ns * answer->gpus.count, &answer->gpus});
    if (result == 0)
        result = held_build(&answer->peak, &answer->rows, (struct held_choice){.metric = METRIC_PEAK});
    return result < 0 ? result : find_pause_row(answer);
}

void answer_free(struct answer *answer) {
    efficiencies_free(&answer->efficiencies);
    status_free(&answer->status);
    held_free(&answer->peak);
    tasks_free(&answer->tasks);
    ranks_free(&answer->ranks);
    time_uses_free(&answer->times);
    table_clear(&answer->gpus);
    rows_free(&answer->rows);
    *answer = (struct answer){0};
}
