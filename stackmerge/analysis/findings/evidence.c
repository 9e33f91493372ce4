#include "stackmerge/analysis/findings/evidence.h"

#include "base/rounding.h"
#include "stackmerge/analysis/attribution/estimates.h"
#include "stackmerge/analysis/attribution/wait_lines.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/timeline/idle.h"
#include "stackmerge/timeline/phases/phases.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#define SMALL_TASK_GPU_NS MILLISECOND
// And the gaps before it: longer ones come from other tasks, such as those that read its data.
#define SMALL_TASK_RUN_NS (20 * MILLISECOND)

// Of the time of a launch that is recorded: a loop that only launches takes about 1.45 times as long.
#define RECORDING_SHARE 0.3

enum { MIN_SMALL_RUNS = 20 };

struct gatherer {
    struct evidence *evidence;
    struct rows *rows;
    const struct sample *whole; // of which a part is being noted
    bool failed;
    struct durations launches;
    int64_t launches_ns;
};

static void note(struct gatherer *gatherer, const char *line, uint32_t row, enum symptom symptom,
                 const struct sample *sample, const char *detail) {
    const struct profile *profile = gatherer->rows->profile;
    struct table *lines = &gatherer->evidence->lines;
    line = string_table_text(&gatherer->rows->names, string_table_intern(&gatherer->rows->names, line));
    uint32_t known = lines->count;
    uint32_t id = line ? table_intern(lines, (const void *)&line) : NO_ID;
    gatherer->failed = gatherer->failed || id == NO_ID;
    if (id == NO_ID)
        return;
    struct line_evidence *evidence = table_row(lines, id);
    evidence->row = id == known || row != NO_ID ? row : evidence->row;
    struct symptom_totals *totals = &evidence->symptoms[symptom];
    int64_t ns = sample->values[subject_time(profile_subject(profile, sample))];
    time_span_add_bucket(&totals->span, profile_bucket(profile, sample->bucket));
    totals->count += sample->durations.count;
    totals->ns += ns;
    totals->bytes += sample->values[symptom == SYMPTOM_ALLOCATIONS ? METRIC_ALLOC : METRIC_BYTES];
    if (symptom == SYMPTOM_STALLS || symptom == SYMPTOM_HOST_STALLS)
        gatherer->failed = durations_merge(&totals->durations, &sample->durations) < 0 || gatherer->failed;
    if (ns >= totals->longest_ns) {
        totals->longest = gatherer->whole;
        totals->longest_ns = ns;
        totals->detail = detail;
    }
}

// Without samples of the host, a stall within a library's loop is named by the function that ended it.
static void note_stall(struct gatherer *gatherer, const struct sample *sample, const char *line,
                       uint32_t row) {
    struct rows *rows = gatherer->rows;
    const struct frame *leaf = profile_leaf(rows->profile, sample->subject);
    const char *before = leaf->kind == FRAME_AFTER_WAIT ? wait_line_of(rows, sample->subject) : leaf->name;
    if (strcmp(before, line) == 0 &&
        rows_only_enters_library(rows, sample->subject, view_user_frame(rows->view, sample->subject))) {
        const uint32_t *frames;
        size_t depth = view_stack(rows->view, sample->subject, &frames);
        while (depth > 1 && profile_frame(rows->profile, frames[depth - 1])->kind != FRAME_PYTHON)
            depth--;
        line = view_name(rows->view, frames[depth - 1]);
    }
    note(gatherer, line, row, SYMPTOM_STALLS, sample, before);
}

static void note_gap(struct gatherer *gatherer, const struct sample *sample, const char *line, uint32_t row) {
    const struct profile *profile = gatherer->rows->profile;
    const struct frame *leaf = profile_leaf(profile, sample->subject);
    uint32_t call = sample->subject;
    while (frame_kind_subject(profile_leaf(profile, call)->kind) == SUBJECT_GAP)
        call = profile_stack(profile, call)->parent;
    const struct stack_facts *facts = &gatherer->rows->by_stack[call];
    bool is_stall = idle_is_stall(profile, sample->subject);
    gatherer->evidence->late_ns += sample->values[METRIC_IDLE];
    if (gatherer->rows->by_stack[sample->stack].host) {
        note(gatherer, line, row, SYMPTOM_HOST_STALLS, sample, leaf->name);
        return;
    }
    if (is_stall)
        note_stall(gatherer, sample, line, row);
    else if (facts->is_pageable)
        note(gatherer, line, row, SYMPTOM_PAGEABLE_GAPS, sample, NULL);
    if (leaf->kind == FRAME_AFTER_WAIT)
        note(gatherer, wait_line_of(gatherer->rows, sample->subject), NO_ID,
             is_stall ? SYMPTOM_STALLS_AFTER_WAIT : SYMPTOM_GAPS_AFTER_WAIT, sample, NULL);
    else if (!is_stall && (facts->role == CALL_LAUNCH || (facts->role == CALL_COPY && !facts->is_pageable)))
        note(gatherer, line, row, SYMPTOM_LAUNCH_GAPS, sample, NULL);
}

static void note_call(struct gatherer *gatherer, const struct sample *sample, const char *line,
                      uint32_t row) {
    struct rows *rows = gatherer->rows;
    const struct stack_facts *facts = &rows->by_stack[sample->subject];
    const char *name = profile_leaf(rows->profile, sample->subject)->name;
    gatherer->evidence->replays_graphs |= facts->role == CALL_REPLAY;
    if (facts->role == CALL_LAUNCH && profile_bucket(rows->profile, sample->bucket)->coverage >= 1) {
        note(gatherer, line, row, SYMPTOM_LAUNCHES, sample, name);
        gatherer->failed = durations_merge(&gatherer->launches, &sample->durations) < 0 || gatherer->failed;
        gatherer->launches_ns += sample->values[METRIC_HOST_TIME];
    }
    if (facts->is_pageable)
        note(gatherer, line, row, SYMPTOM_PAGEABLE_CALLS, sample, name);
    if (facts->role == CALL_ALLOCATE || facts->role == CALL_FREE) {
        note(gatherer, line, row, facts->role == CALL_FREE ? SYMPTOM_FREES : SYMPTOM_ALLOCATIONS, sample,
             name);
    } else if (facts->role == CALL_SYNCHRONISE || facts->role == CALL_BLOCKING_COPY || facts->is_pageable) {
        uint32_t within = view_operator_frame(rows->view, sample->subject);
        note(gatherer, line, row, SYMPTOM_WAITS, sample,
             within == NO_ID ? name : view_name(rows->view, within));
    }
}

static bool find_small_tasks(struct evidence *evidence, const struct tasks *tasks) {
    table_init(&evidence->small_tasks, sizeof(const char *), sizeof(struct small_task), NO_ID);
    for (size_t i = 0; i < tasks->count; i++) {
        const struct task_row *row = &tasks->all[i];
        if (row->runs < MIN_SMALL_RUNS || row->gpu_ns / row->runs >= SMALL_TASK_GPU_NS ||
            MAX(row->run_ns, row->idle_ns) / row->runs >= SMALL_TASK_RUN_NS)
            continue;
        uint32_t id = table_intern(&evidence->small_tasks, (const void *)&row->name);
        if (id == NO_ID)
            return false;
        ((struct small_task *)table_row(&evidence->small_tasks, id))->row = row;
    }
    return true;
}

// Returns whether the sample is now accounted for.
static bool note_for_task(struct gatherer *gatherer, const struct time_uses *uses, uint32_t id) {
    const struct profile *profile = gatherer->rows->profile;
    const struct sample *sample = profile_sample(profile, id);
    enum task_part part = task_part_of(profile, sample);
    const char *task = profile_label_value(profile, sample->labels, TASK_KEY);
    uint32_t row = table_find(&gatherer->evidence->small_tasks, (const void *)&task);
    if (row == NO_ID || (part != PART_OWN && part != PART_BETWEEN) || stack_move(profile, sample->subject) ||
        phase_of(profile, sample->labels) != PHASE_STEADY)
        return part != PART_OWN;
    uint32_t line = uses->by_sample[id].line;
    const struct frame *frame = line == NO_ID ? NULL : rows_at(gatherer->rows, line)->frame;
    if (gatherer->rows->by_stack[sample->stack].host && frame && frame_role(frame, frame->name) == ROLE_USER)
        return false;
    struct small_task *small = table_row(&gatherer->evidence->small_tasks, row);
    *(part == PART_OWN ? &small->gaps_ns : &small->between_ns) += sample->values[METRIC_IDLE];
    if (sample->values[METRIC_GPU_TIME] > small->busiest_ns) {
        small->busiest = id;
        small->busiest_ns = sample->values[METRIC_GPU_TIME];
    }
    return part != PART_OWN || profile_subject(profile, sample) == SUBJECT_GAP;
}

static void note_sample(struct gatherer *gatherer, const struct time_uses *uses, uint32_t id) {
    struct rows *rows = gatherer->rows;
    const struct sample_use *use = &uses->by_sample[id];
    gatherer->whole = profile_sample(rows->profile, id);
    struct sample own = *gatherer->whole;
    const struct sample *sample = &own;
    const struct frame *leaf = profile_leaf(rows->profile, sample->subject);
    struct sample_rows found = IN_NO_ROWS;
    gatherer->failed = gatherer->failed || rows_of_sample(rows, sample, &found) < 0;
    if (frame_kind_subject(leaf->kind) == SUBJECT_GAP && use->use != USE_NONE && use->use != USE_ONE_OFF) {
        int64_t waiting_ns = use->use == USE_IDLE ? use->mpi_ns : use->ns;
        own.values[METRIC_IDLE] -= waiting_ns;
        if (waiting_ns && waiting_ns == use->ns)
            return;
    }
    if (found.line == NO_ID || !uses->repeats.recurs[id] ||
        phase_of(rows->profile, own.labels) != PHASE_STEADY)
        return;
    const char *line = rows_at(rows, found.line)->name;
    const char *name = rows_at(rows, found.leaf)->name;
    if (frame_kind_subject(leaf->kind) == SUBJECT_GAP)
        note_gap(gatherer, sample, line, found.line);
    else if (leaf->kind == FRAME_CALL)
        note_call(gatherer, sample, line, found.line);
    else if (frame_is_communication(leaf))
        note(gatherer, line, found.line, SYMPTOM_COMMUNICATION, sample, name);
    else if (leaf->kind == FRAME_KERNEL && !rows->by_stack[sample->subject].is_replayed)
        note(gatherer, line, found.line, SYMPTOM_KERNELS, sample, name);
    else if (frame_is_pageable_copy(leaf))
        note(gatherer, line, found.line, SYMPTOM_PAGEABLE_COPIES, sample, name);
}

// The median launch has not waited for room in the queue.
static void leave_out_recording(struct gatherer *gatherer) {
    struct evidence *evidence = gatherer->evidence;
    const struct durations *launches = &gatherer->launches;
    if (launches->count)
        evidence->launch_cost_ns =
            part_of(durations_median(launches, gatherer->launches_ns / launches->count), RECORDING_SHARE);
    for (uint32_t id = 0; id < evidence->lines.count; id++) {
        struct symptom_totals *symptoms = ((struct line_evidence *)table_row(&evidence->lines, id))->symptoms;
        int64_t cost_ns =
            rounded((double)symptoms[SYMPTOM_LAUNCHES].count * (double)evidence->launch_cost_ns);
        symptoms[SYMPTOM_LAUNCH_GAPS].ns -= MIN(cost_ns, symptoms[SYMPTOM_LAUNCH_GAPS].ns);
    }
    durations_free(&gatherer->launches);
}

static void gather_margins(struct evidence *evidence, const struct rows *rows) {
    struct margin_slots slots = margin_slots_of(rows->profile);
    struct estimates estimates = {0};
    for (uint32_t id = 0; slots.width_ns && id < profile_sizes(rows->profile).samples; id++) {
        const struct sample *sample = profile_sample(rows->profile, id);
        if (phase_of(rows->profile, sample->labels) == PHASE_STEADY) {
            sample_add_values(sample, evidence->totals, ESTIMATED_METRICS);
            estimates_add(&estimates, rows->profile, sample, estimates_slot(rows, slots, sample));
        }
    }
    estimates_margins(&estimates, evidence->margins);
}

int evidence_gather(struct evidence *evidence, const struct time_uses *uses, const struct tasks *tasks) {
    *evidence = (struct evidence){0};
    table_init(&evidence->lines, sizeof(const char *), sizeof(struct line_evidence), NO_ID);
    struct gatherer gatherer = {evidence, uses->rows, NULL, .failed = !find_small_tasks(evidence, tasks)};
    for (uint32_t id = 0, count = profile_sizes(uses->rows->profile).samples; id < count && !gatherer.failed;
         id++)
        if (!note_for_task(&gatherer, uses, id))
            note_sample(&gatherer, uses, id);
    for (uint32_t id = 0; id < uses->rows->table.count; id++) {
        const struct row *row = rows_at(uses->rows, id);
        evidence->has_fused_kernels |= row->kind == ROW_KERNEL && rule_matches(FUSED_KERNELS, row->name);
    }
    leave_out_recording(&gatherer);
    gather_margins(evidence, uses->rows);
    return gatherer.failed ? -ENOMEM : 0;
}

void evidence_free(struct evidence *evidence) {
    for (uint32_t id = 0; id < evidence->lines.count; id++) {
        struct line_evidence *line = table_row(&evidence->lines, id);
        for (enum symptom symptom = 0; symptom < SYMPTOMS; symptom++)
            durations_free(&line->symptoms[symptom].durations);
    }
    table_clear(&evidence->lines);
    table_clear(&evidence->small_tasks);
}

const struct line_evidence *evidence_of(const struct evidence *evidence, const struct rows *rows,
                                        const char *line) {
    line = string_table_text(&rows->names, string_table_find(&rows->names, line));
    uint32_t id = table_find(&evidence->lines, (const void *)&line);
    return id == NO_ID ? NULL : table_row(&evidence->lines, id);
}
