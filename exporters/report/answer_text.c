#include "exporters/report/answer_text.h"

#include "base/prefix.h"
#include "base/rounding.h"
#include "exporters/report/estimate.h"
#include "stackmerge/analysis/status/status_words.h"
#include "stackmerge/timeline/gpu_use.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// The script or the module, where the command is an interpreter's.
static void name_program(char *name, size_t size, const char *command) {
    char words[1024];
    (void)snprintf(words, sizeof words, "%s", command);
    char *rest = NULL;
    const char *chosen = strtok_r(words, " ", &rest);
    for (const char *last = chosen, *word = strtok_r(NULL, " ", &rest); last && word;
         last = word, word = strtok_r(NULL, " ", &rest)) {
        if (fnmatch("*.@(py|jl)", word, FNM_EXTMATCH) == 0 ||
            ((strcmp(last, "-m") == 0 || fnmatch("*/bin/*", word, 0) == 0) && strstr(chosen, "python"))) {
            chosen = word;
            break;
        }
    }
    (void)snprintf(name, size, "%s", chosen && *basename(chosen) ? basename(chosen) : "The job");
}

// Several may share a process. Without memory it is 0.
static uint32_t count_workers(const struct profile *profile) {
    struct table names;
    table_init(&names, sizeof(const char *), sizeof(const char *), NO_ID);
    bool fits = true;
    for (uint32_t id = 0; id < profile_sizes(profile).label_sets && fits; id++) {
        const char *name = profile_label_value(profile, id, WORKER_KEY);
        fits = !name || table_intern(&names, (const void *)&name) != NO_ID;
    }
    uint32_t count = fits ? names.count : 0;
    table_clear(&names);
    return count;
}

static void describe_job(struct answer_text *text, const struct answer *answer) {
    const struct profile *profile = answer->rows.profile;
    const struct table *uses = &answer->gpus;
    if (!uses->count)
        return;
    const struct gpu_use *use = table_row(uses, 0);
    uint32_t workers = answer->tasks.lead ? count_workers(profile) : 0;
    if (workers)
        TEXT_APPEND(text->job, "%u worker%s", workers, workers == 1 ? "" : "s");
    else
        name_program(text->job, sizeof text->job / 2, use->process ? use->process->command : "");
    if (profile_sizes(profile).gpus > 1)
        TEXT_APPEND(text->job, " on %u GPUs", profile_sizes(profile).gpus);
    else
        TEXT_APPEND(text->job, " on %s %.100s", starts_with(use->name, "NVIDIA") ? "an" : "a", use->name);
}

static void describe_steps(struct answer_text *text, struct steps steps, int64_t lanes) {
    TEXT_APPEND(text->steps, "%s%s steps of %s", steps.margin_ns ? "About " : "",
                text_of_count(steps.count).text, text_of_duration(steps.median_ns).text);
    if (steps.margin_ns)
        TEXT_APPEND(text->steps, " %s", estimate_margin(steps.margin_ns, steps.median_ns).text);
    if (llabs(steps.mean_ns - steps.median_ns) > steps.median_ns / 10)
        TEXT_APPEND(text->steps, " (the median; the mean is %s)", text_of_duration(steps.mean_ns).text);
    TEXT_APPEND(text->steps, ". %s GPU works %s of a step.", lanes > 1 ? "The median" : "The",
                text_of_rough_share(steps.busy_ns, steps.median_ns).text);
    if (steps.between_ns / steps.count >= steps.median_ns / 20)
        TEXT_APPEND(text->steps, " Other work between steps takes %s in all.",
                    text_of_duration(steps.between_ns).text);
}

static void describe_tasks(struct answer_text *text, const struct answer *answer, int64_t lanes) {
    const struct phase_total *steady = &answer->phases[PHASE_STEADY];
    int64_t kinds = 0;
    for (size_t i = 0; i < answer->tasks.count; i++)
        kinds += answer->tasks.all[i].runs > 0;
    if (kinds)
        TEXT_APPEND(text->steps, "%s kind%s of task used the GPU, in %s run%s. ", text_of_count(kinds).text,
                    kinds == 1 ? "" : "s", text_of_count(answer->tasks.runs).text,
                    answer->tasks.runs == 1 ? "" : "s");
    TEXT_APPEND(text->steps, "%s %s of the time.",
                lanes > 1 ? "A worker keeps its GPU busy" : "The GPU works",
                text_of_rough_share(steady->total_ns - steady->idle_ns, steady->total_ns).text);
}

static void describe_set_aside(struct answer_text *text, const struct answer *answer, int64_t lanes) {
    int64_t gpu_ns = 0;
    for (enum phase phase = 0; phase < SHOWN_PHASES; phase++) {
        const struct phase_total *total = &answer->phases[phase];
        gpu_ns += total->gpu_ns;
        if (phase == PHASE_STEADY || (total->total_ns < MILLISECOND * lanes && !total->gpu_ns))
            continue;
        struct number_text time = text_of_duration(total->total_ns / lanes);
        int64_t pauses = (total->gaps + lanes - 1) / lanes;
        TEXT_APPEND(text->set_aside, "%s",
                    *text->set_aside ? ", "
                    : lanes > 1      ? "Set aside, on average: "
                                     : "Set aside: ");
        if (phase != PHASE_PAUSE)
            TEXT_APPEND(text->set_aside, "%s of %s", time.text, phase_names[phase]);
        else if (pauses <= 1)
            TEXT_APPEND(text->set_aside, "one pause of %s", time.text);
        else
            TEXT_APPEND(text->set_aside, "%s in %s pauses", time.text, text_of_count(pauses).text);
        if (phase == PHASE_PAUSE && answer->pause_row != NO_ID)
            TEXT_APPEND(text->set_aside, " (%sat %.300s)", pauses > 1 ? "mostly " : "",
                        rows_at(&answer->rows, answer->pause_row)->name);
    }
    if (*text->set_aside)
        TEXT_APPEND(text->set_aside, ".");
    int64_t aside_ns = gpu_ns - answer->phases[PHASE_STEADY].gpu_ns;
    if (aside_ns && aside_ns >= gpu_ns / 20)
        TEXT_APPEND(text->set_aside, " That holds %s of the GPU time.",
                    text_of_rough_share(aside_ns, gpu_ns).text);
}

static void describe_products(struct answer_text *text, const struct answer *answer, int64_t lanes) {
    const double *of = answer->efficiency.of;
    const struct phase_total *steady = &answer->phases[PHASE_STEADY];
    // A few small products say nothing of the job.
    if (of[FLOPS] <= 0 || steady->total_ns <= 0 || of[COUNTED_NS] < (double)steady->gpu_ns / 20)
        return;
    // A part that is chosen by stack or by task has only its own time.
    bool is_part = !answer->gpus.count || !((const struct gpu_use *)table_row(&answer->gpus, 0))->busy_ns;
    int64_t ns = is_part ? steady->gpu_ns : steady->total_ns;
    TEXT_APPEND(text->products, "%s %s TFLOP/s%s",
                is_part               ? "While it runs, this work reaches"
                : answer->steps.count ? "A step reaches"
                                      : "The job reaches",
                text_of_tflops(of[FLOPS], (double)ns).text, lanes > 1 ? " for each process and GPU" : "");
    if (of[UNRATED_FLOPS] <= 0)
        TEXT_APPEND(text->products, ", %s of the GPU's %s",
                    text_of_rough_share(MIN(rounded(of[PEAK_NS]), ns), ns).text,
                    efficiency_is_of_fp32(&answer->efficiency) ? "fp32 peak" : "peak for these types");
    TEXT_APPEND(text->products, ". Counted products take %s of the GPU time.",
                text_of_rough_share(rounded(of[COUNTED_NS]), steady->gpu_ns).text);
}

// A hang has its finding.
static void describe_running(struct answer_text *text, const struct answer *answer) {
    const struct status_job *job = answer->status.jobs;
    for (size_t i = 0; answer->status.job_count && !job->stuck && i < job->count && !*text->running; i++)
        if (job->rows[i].last.launch)
            TEXT_APPEND(text->running, "%s That counts as busy time.",
                        describe_launch(job->rows[i].process->heartbeat, job->rows[i].last.launch).text);
}

void answer_describe(struct answer_text *text, const struct answer *answer) {
    *text = (struct answer_text){0};
    describe_job(text, answer);
    int64_t lanes = MAX(answer->gpus.count, 1);
    if (answer->status.kinship == UNRELATED_JOBS) {
        *text->job = '\0';
        TEXT_APPEND(text->steps, "These are %s jobs. Steps and findings need one job at a time.",
                    text_of_count((int64_t)answer->status.job_count).text);
        describe_set_aside(text, answer, lanes);
        return;
    }
    describe_running(text, answer);
    if (answer->steps.count)
        describe_steps(text, answer->steps, lanes);
    else if (answer->tasks.lead && answer->phases[PHASE_STEADY].idle_ns && answer->gpus.count &&
             ((const struct gpu_use *)table_row(&answer->gpus, 0))->busy_ns)
        describe_tasks(text, answer, lanes);
    text->says_busy = *text->steps;
    describe_products(text, answer, lanes);
    describe_set_aside(text, answer, lanes);
    memory_describe(text->memory, answer);
    if (!*text->steps && *text->set_aside && *text->job)
        TEXT_APPEND(text->steps, "No repeating step was found%s.",
                    answer->findings.are_estimates ? " among the launches that were recorded" : "");
    if (answer->steps.count && !answer->findings.count && profile_has_calls_or_gaps(answer->rows.profile) &&
        ranks_held_up_ns(&answer->ranks) <= 0)
        TEXT_APPEND(text->no_findings, "No findings: in the steady phase, %s.",
                    answer->findings.are_estimates
                        ? "the estimates show no single cause that surely wastes 10% of the time"
                        : "no single cause wastes 10% of the time");
}
