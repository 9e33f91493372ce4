// Reads the phases of a profile that has them as labels.
#include "base/parse.h"
#include "stackmerge/model/copier.h"
#include "stackmerge/timeline/gpu_use.h"
#include "stackmerge/timeline/phases/phases.h"

#include <string.h>
#include <sys/param.h>

const char *const phase_names[PHASES] = {"start-up", "compilation", "steady",
                                         "pause",    "teardown",    "recompilation"};

int phase_choice_read(const char *word, struct error *error) {
    int found = word ? parse_choice("phase", word, (const char *const[]){"steady", "all"}, 2, error) : 0;
    return !word || found < 0 ? found : PHASE_CHOICE_STEADY + found;
}

enum phase phase_of(const struct profile *profile, uint32_t labels) {
    const char *name = profile_label_value(profile, labels, PHASE_KEY);
    for (enum phase phase = 0; name && phase < PHASES; phase++)
        if (strcmp(name, phase_names[phase]) == 0)
            return phase;
    return PHASE_STEADY;
}

// Each lasts as long as its GPUs were busy or idle in the steady phase.
static int copy_processes(struct copier *copier, bool sets_aside) {
    struct table uses;
    int result = gpu_uses_build(&uses, copier->into);
    for (uint32_t id = 0; id < profile_sizes(copier->from).processes && result == 0; id++) {
        struct process process = *profile_process(copier->from, id);
        int64_t steady_ns = 0;
        for (uint32_t row = 0; row < uses.count && sets_aside; row++) {
            const struct gpu_use *use = table_row(&uses, row);
            if (use->process_id && strcmp(use->process_id, process.id) == 0)
                steady_ns = MAX(steady_ns, use->busy_ns + use->idle_ns);
        }
        process.recorded_ns = steady_ns ? MIN(steady_ns, process.recorded_ns) : process.recorded_ns;
        result = copier_add_process(copier, process);
    }
    table_clear(&uses);
    return result;
}

struct profile *phases_keep_steady(const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    struct copier copier;
    int result = copier_begin(&copier, profile);
    bool sets_aside = false;
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
        if (phase_of(profile, profile_sample(profile, id)->labels) == PHASE_STEADY)
            result = copier_add_sample(&copier, id, COPY_ALL);
        else
            sets_aside = profile_times_can_be_added(profile);
    }
    for (uint32_t id = 0; id < sizes.points && result == 0; id++)
        if (phase_of(profile, profile_point(profile, id)->labels) == PHASE_STEADY)
            result = copier_add_point(&copier, id);
    if (result == 0)
        result = copy_processes(&copier, sets_aside);
    return copier_finish(&copier, result);
}

static struct phase_total *total_of(struct phase_total *totals, const struct profile *profile,
                                    uint32_t labels) {
    enum phase phase = phase_of(profile, labels);
    return &totals[phase == PHASE_RECOMPILATION ? PHASE_COMPILATION : phase];
}

void phases_total(const struct profile *profile, struct phase_total totals[SHOWN_PHASES]) {
    memset(totals, 0, SHOWN_PHASES * sizeof *totals);
    if (!profile_times_can_be_added(profile))
        return;
    struct profile_sizes sizes = profile_sizes(profile);
    bool has_busy_time = false; // a part that is chosen by stack or by task has no series
    for (uint32_t id = 0; id < sizes.points; id++) {
        const struct point *point = profile_point(profile, id);
        if (point->series == SERIES_BUSY) {
            total_of(totals, profile, point->labels)->total_ns += point->value;
            has_busy_time = true;
        }
    }
    for (uint32_t id = 0; id < sizes.samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct phase_total *total = total_of(totals, profile, sample->labels);
        total->gpu_ns += sample->values[METRIC_GPU_TIME];
        total->idle_ns += sample->values[METRIC_IDLE];
        total->total_ns +=
            sample->values[METRIC_IDLE] + (has_busy_time ? 0 : sample->values[METRIC_GPU_TIME]);
        total->gaps += profile_subject(profile, sample) == SUBJECT_GAP ? sample->durations.count : 0;
    }
}
