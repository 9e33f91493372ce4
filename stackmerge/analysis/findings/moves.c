// Spilling, and transfers between workers: their copies, and the gaps in which the host was at them.
#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/rules/framework.h"

#include <string.h>
#include <sys/param.h>

struct toll {
    struct work_tally copies;
    int64_t gaps_ns;
    int64_t outward_bytes;
    uint32_t longest; // of the samples of copies
    int64_t longest_ns;
};

// A gap that ends in a transfer may also be a wait for the peer to compute. The workers' notes say how much
// was for the data itself.
struct waiting {
    int64_t steady_ns, paused_ns, fetching_ns;
};

static void add_sample(struct toll *toll, const struct profile *profile, uint32_t id) {
    const struct sample *sample = profile_sample(profile, id);
    toll->gaps_ns += sample->values[METRIC_IDLE];
    work_tally_add_operations(&toll->copies, sample->values);
    if (strstr(profile_leaf(profile, sample->subject)->name, "DtoH"))
        toll->outward_bytes += sample->values[METRIC_BYTES];
    if (sample->values[METRIC_GPU_TIME] > toll->longest_ns) {
        toll->longest = id;
        toll->longest_ns = sample->values[METRIC_GPU_TIME];
    }
}

static void say_tasks(struct finding *finding, const struct tasks *tasks, enum move move, int64_t all_ns) {
    const struct task_row *worst = NULL;
    for (size_t i = 0; i < tasks->count; i++)
        if (tasks->all[i].moves[move].ns > (worst ? worst->moves[move].ns : 0))
            worst = &tasks->all[i];
    if (!worst || !worst->name)
        return;
    TEXT_APPEND(finding->evidence, " The task %.200s", worst->name);
    judge_say_submitter(finding, worst);
    TEXT_APPEND(finding->evidence, " has the most: %s.",
                text_of_rough_share(worst->moves[move].ns, all_ns).text);
}

static struct finding finding_of(const struct judge *judge, enum finding_kind kind, const char *title,
                                 const struct toll *toll) {
    struct finding finding = judge_finding_of(judge, kind, title, toll->longest);
    finding.count = toll->copies.count;
    return finding;
}

static void offer_spilling(struct judge *judge, const struct toll *toll) {
    const struct profile *profile = judge->rows->profile;
    struct finding finding = finding_of(judge, FINDING_SPILLING, "Data spills out of GPU memory", toll);
    finding.stake_ns = toll->copies.ns + toll->gaps_ns;
    TEXT_APPEND(finding.evidence, "%s went out to the host and %s came back, at %s.",
                text_of_bytes(toll->outward_bytes).text,
                text_of_bytes(toll->copies.bytes - toll->outward_bytes).text,
                text_of_rate(toll->copies.bytes, toll->copies.ns).text);
    say_tasks(&finding, judge->tasks, MOVE_SPILL, toll->copies.ns);
    TEXT_APPEND(
        finding.advice, "%s",
        framework_advice(profile, profile_sample(profile, toll->longest)->subject, ADVICE_SPILL_LESS));
    judge_offer(judge, &finding, (struct time_span){0});
}

static void offer_transfers(struct judge *judge, const struct toll *toll, struct waiting waiting) {
    struct finding finding = finding_of(judge, FINDING_TRANSFERS, "Workers wait for each other's data", toll);
    waiting.steady_ns += toll->gaps_ns;
    int64_t waited_ns = MIN(waiting.steady_ns + waiting.paused_ns, waiting.fetching_ns);
    finding.stake_ns = toll->copies.ns + waited_ns;
    finding.aside_ns = MAX(waited_ns - waiting.steady_ns, 0);
    TEXT_APPEND(finding.evidence, "The GPUs copy %s out and in for this, at %s, and wait for another %s.",
                text_of_bytes(toll->copies.bytes).text,
                text_of_rate(toll->copies.bytes, toll->copies.ns).text, text_of_duration(waited_ns).text);
    say_tasks(&finding, judge->tasks, MOVE_TRANSFER, toll->copies.ns);
    TEXT_APPEND(finding.advice, "Choose chunks or partitions that need less rechunking and shuffling.");
    if (toll->outward_bytes > toll->copies.bytes / 4)
        TEXT_APPEND(
            finding.advice,
            " The data goes through the host: dask-cuda's protocol=\"ucx\" sends it from GPU to GPU.");
    judge_offer(judge, &finding, (struct time_span){0});
}

// The client takes results, and scatters data with no peer.
static bool is_with_client(const struct profile *profile, uint32_t stack) {
    const char *peer = stack_move(profile, stack) == MOVE_TRANSFER ? task_peer_of(profile, stack) : "";
    return strcmp(peer, MARKER_TO_CLIENT) == 0 ||
           (strcmp(peer, MARKER_TRANSFER) == 0 && strstr(profile_leaf(profile, stack)->name, "HtoD"));
}

int judge_moves(struct judge *judge) {
    const struct profile *profile = judge->rows->profile;
    struct toll tolls[MOVES] = {0};
    struct waiting waiting = {0};
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        enum task_part part = task_part_of(profile, sample);
        if (part == PART_TRANSFER && is_with_client(profile, sample->subject))
            continue;
        enum phase phase = part == PART_OWN ? PHASES : phase_of(profile, sample->labels);
        if ((part == PART_SPILL || part == PART_TRANSFER) && phase == PHASE_STEADY)
            add_sample(&tolls[part], profile, id);
        else if (part == PART_BETWEEN && stack_move(profile, sample->subject) == MOVE_TRANSFER)
            *(phase == PHASE_STEADY ? &waiting.steady_ns : &waiting.paused_ns) += sample->values[METRIC_IDLE];
        else if (task_note_of(profile_leaf(profile, sample->stack)) == NOTE_FETCH)
            waiting.fetching_ns += sample->values[METRIC_RANGE_TIME];
    }
    if (tolls[MOVE_SPILL].copies.count >= MIN_REPEATS && tolls[MOVE_SPILL].longest_ns)
        offer_spilling(judge, &tolls[MOVE_SPILL]);
    if (tolls[MOVE_TRANSFER].copies.count >= MIN_REPEATS && tolls[MOVE_TRANSFER].longest_ns)
        offer_transfers(judge, &tolls[MOVE_TRANSFER], waiting);
    return 0;
}
