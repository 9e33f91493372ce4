// Stalls, by the code that the host ran meanwhile. The lines under one function of the user's are one cause.
// So are lines that are too slight by themselves, if they share their stalls.
#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/rules/framework.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct suspect {
    const struct line_evidence *line;
    const struct symptom_totals *stalls;
    const struct frame *function; // the outermost of the user's that is not the launch's too, or else its own
    uint32_t caller;              // the user's innermost frame, or NO_ID
    bool is_apart;                // from the launch's functions
    bool waits_for_loader, waits_for_thread, loads_data, is_judged;
};

// The time that a line spends in a library's function.
struct callee {
    const char *name, *file; // the key
    int64_t ns;
    uint32_t depth, frame;
};

static bool is_same_function(const struct frame *a, const struct frame *b) {
    return a->name == b->name && a->file == b->file;
}

static bool has_function(const struct profile *profile, uint32_t stack, const struct frame *frame) {
    while (stack != ROOT_STACK && !is_same_function(profile_leaf(profile, stack), frame))
        stack = profile_stack(profile, stack)->parent;
    return stack != ROOT_STACK;
}

static struct suspect suspect_of(const struct rows *rows, const struct line_evidence *line) {
    const struct profile *profile = rows->profile;
    struct suspect suspect = {line, &line->symptoms[SYMPTOM_HOST_STALLS], rows_at(rows, line->row)->frame,
                              .caller = NO_ID};
    const struct sample *sample = suspect.stalls->longest;
    for (uint32_t at = sample->stack; at != rows->by_stack[sample->stack].host;
         at = profile_stack(profile, at)->parent) {
        const struct frame *frame = profile_leaf(profile, at);
        suspect.waits_for_loader |= rule_matches_pair(WAITS_FOR_LOADER, frame);
        suspect.waits_for_thread |= rule_matches_pair(WAITS_FOR_THREAD, frame);
        suspect.loads_data |= rule_matches_pair(LOADS_DATA, frame);
        if (!view_is_users(rows->view, profile_stack(profile, at)->frame))
            continue;
        suspect.caller = suspect.caller == NO_ID ? profile_stack(profile, at)->frame : suspect.caller;
        if (!has_function(profile, sample->subject, frame)) {
            suspect.function = frame;
            suspect.is_apart = true;
        }
    }
    return suspect;
}

static int tally_callees(struct table *callees, const struct rows *rows, const struct sample *sample) {
    const struct profile *profile = rows->profile;
    for (uint32_t at = sample->stack; at != rows->by_stack[sample->stack].host;
         at = profile_stack(profile, at)->parent) {
        const struct stack *stack = profile_stack(profile, at);
        const struct frame *frame = profile_leaf(profile, at);
        if (view_is_users(rows->view, stack->frame))
            break;
        uint32_t id = table_intern(callees, &(struct callee){frame->name, .file = frame->file});
        if (id == NO_ID)
            return -ENOMEM;
        struct callee *callee = table_row(callees, id);
        callee->frame =
            sample->values[METRIC_IDLE] > callee->ns / 2 || !callee->depth ? stack->frame : callee->frame;
        callee->ns += sample->values[METRIC_IDLE];
        callee->depth = stack->depth - profile_stack(profile, sample->subject)->depth;
    }
    return 0;
}

// Sets the frame of the innermost library function that has most of the line's time, or NO_ID.
static int find_callee(const struct judge *judge, const struct suspect *suspect, uint32_t *frame) {
    const struct profile *profile = judge->rows->profile;
    struct table callees;
    table_init(&callees, offsetof(struct callee, ns), sizeof(struct callee), NO_ID);
    int result = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (judge->times->by_sample[id].line == suspect->line->row &&
            judge->rows->by_stack[sample->stack].host && phase_of(profile, sample->labels) == PHASE_STEADY)
            result = tally_callees(&callees, judge->rows, sample);
    }
    *frame = NO_ID;
    for (uint32_t id = 0, deepest = 0; id < callees.count; id++) {
        const struct callee *callee = table_row(&callees, id);
        if (callee->ns > suspect->stalls->ns / 2 && callee->depth > deepest) {
            deepest = callee->depth;
            *frame = callee->frame;
        }
    }
    table_clear(&callees);
    return result;
}

static void advise(const struct judge *judge, const struct suspect *suspect, struct finding *finding) {
    const char *advice =
        suspect->waits_for_loader ? "Raise the DataLoader's num_workers, or make each sample cheaper to load."
        : suspect->loads_data
            ? "Give the DataLoader worker processes with num_workers, or do this work ahead of time."
        : suspect->waits_for_thread
            ? "It waits for another thread or process. Speed that up, or add more of them."
            : NULL;
    if (advice) {
        TEXT_APPEND(finding->advice, "%s", advice);
        return;
    }
    TEXT_APPEND(finding->advice,
                "Make it faster, move it to the GPU, or do it ahead of time in another process.");
    bool follows_wait =
        profile_leaf(judge->rows->profile, suspect->stalls->longest->subject)->kind == FRAME_AFTER_WAIT;
    const struct line_evidence *wait =
        follows_wait ? evidence_of(&judge->evidence, judge->rows, suspect->stalls->detail) : NULL;
    if (wait && wait != suspect->line && wait->symptoms[SYMPTOM_WAITS].ns >= finding->stake_ns / 4)
        TEXT_APPEND(finding->advice, " If %.300s did not wait for the GPU, the two could overlap.",
                    wait->name);
}

static int describe(const struct judge *judge, const struct suspect *suspect,
                    const struct symptom_totals *all, bool by_stall, struct finding *finding) {
    const struct rows *rows = judge->rows;
    uint32_t callee;
    if (find_callee(judge, suspect, &callee) < 0)
        return -ENOMEM;
    bool is_users =
        suspect->caller != NO_ID && strcmp(view_name(rows->view, suspect->caller), finding->name) == 0;
    if (!is_users && callee != NO_ID) {
        finding->name = view_name(rows->view, callee);
        finding->frame = profile_frame(rows->profile, callee);
    }
    judge_say_stalls(judge, finding, all);
    TEXT_APPEND(finding->evidence, " while the host %s",
                suspect->waits_for_loader ? "waits here for the next batch"
                : is_users                ? "runs this line"
                                          : "runs this library code");
    if (is_users && callee != NO_ID && !suspect->waits_for_loader)
        TEXT_APPEND(finding->evidence, ", mostly in %.200s", profile_frame(rows->profile, callee)->name);
    else if (!is_users && suspect->caller != NO_ID)
        TEXT_APPEND(finding->evidence, ", within %.300s", view_name(rows->view, suspect->caller));
    TEXT_APPEND(finding->evidence, ".");
    if (suspect->stalls->ns < all->ns - all->ns / 10)
        TEXT_APPEND(finding->evidence, " Other lines %s%.200s have %s of that.",
                    by_stall ? "in the same stalls" : "under ", by_stall ? "" : suspect->function->name,
                    text_of_rough_share(all->ns - suspect->stalls->ns, all->ns).text);
    advise(judge, suspect, finding);
    return 0;
}

// In a function that launches too, such as the training loop's, a line that matters by itself stays apart.
static bool is_with(const struct judge *judge, const struct suspect *head, const struct suspect *other,
                    bool by_stall) {
    if (other == head || other->is_judged)
        return other == head;
    return by_stall ? other->stalls->longest->subject == head->stalls->longest->subject
                    : is_same_function(other->function, head->function) &&
                          (other->is_apart || !judge_is_worth_saying(judge, other->stalls->ns));
}

// A stall is counted only under the line that has most of it, which is chance where two have about half. So
// a cause is taken to be in all stalls at its launch, if it has more time than its own can hold, or if those
// are of the usual length there.
static int count_shared_stalls(const struct profile *profile, uint32_t subject, struct symptom_totals *own) {
    struct durations all = {0};
    int64_t all_ns = 0;
    int result = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (sample->subject == subject && phase_of(profile, sample->labels) == PHASE_STEADY) {
            all_ns += sample->values[METRIC_IDLE];
            result = durations_merge(&all, &sample->durations);
        }
    }
    int64_t mean_ns = all_ns / MAX(all.count, 1);
    if (!own->count || own->ns / own->count > own->durations.max ||
        durations_median(&own->durations, mean_ns) < 2 * durations_median(&all, mean_ns))
        own->count = MAX(own->count, all.count);
    durations_free(&all);
    return result;
}

static int judge_cause(struct judge *judge, struct suspect *head, const struct suspect *end, bool by_stall) {
    struct symptom_totals all = {0};
    for (const struct suspect *at = head; at < end; at++)
        if (is_with(judge, head, at, by_stall))
            symptom_totals_add(&all, at->stalls);
    if (!judge_is_worth_saying(judge, judge_without_churn(judge, all.ns)))
        return 0;
    int result = 0;
    for (struct suspect *at = head; at < end && result == 0; at++) {
        if (is_with(judge, head, at, by_stall)) {
            at->is_judged = true;
            result = durations_merge(&all.durations, &at->stalls->durations);
        }
    }
    if (result == 0)
        result = count_shared_stalls(judge->rows->profile, head->stalls->longest->subject, &all);
    const char *title =
        head->waits_for_loader ? "The GPU waits for DataLoader workers" : "The GPU waits for the host";
    struct finding finding = judge_finding_at(judge, FINDING_STARVED, title, head->line, SYMPTOM_HOST_STALLS);
    finding.stake_ns = judge_without_churn(judge, all.ns);
    finding.count = all.count;
    if (result == 0 && (result = describe(judge, head, &all, by_stall, &finding)) == 0)
        judge_offer(judge, &finding, all.span);
    durations_free(&all.durations);
    return result;
}

static int by_longest(const void *left, const void *right) {
    const struct suspect *a = left;
    const struct suspect *b = right;
    return a->stalls->ns != b->stalls->ns ? (a->stalls->ns > b->stalls->ns ? -1 : 1)
                                          : strcmp(a->line->name, b->line->name);
}

int judge_host_stalls(struct judge *judge) {
    enum { MAX_CAUSES = 100 };
    struct suspect *suspects = calloc((size_t)judge->evidence.lines.count + 1, sizeof *suspects);
    if (!suspects)
        return -ENOMEM;
    struct suspect *end = suspects;
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = evidence_at(&judge->evidence, id);
        if (line->symptoms[SYMPTOM_HOST_STALLS].ns && rows_at(judge->rows, line->row)->frame)
            *end++ = suspect_of(judge->rows, line);
    }
    qsort(suspects, (size_t)(end - suspects), sizeof *suspects, by_longest);
    int result = 0;
    const struct suspect *last = suspects + MIN(end - suspects, MAX_CAUSES);
    for (int by_stall = false; by_stall <= true; by_stall++)
        for (struct suspect *head = suspects; head < last && result == 0; head++)
            result = head->is_judged ? 0 : judge_cause(judge, head, end, by_stall);
    free(suspects);
    return result;
}
