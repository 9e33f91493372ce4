#include "stackmerge/analysis/attribution/tasks.h"

#include "stackmerge/timeline/idle.h"
#include "stackmerge/timeline/phases/phases.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LEADING_SHARE 0.1

enum task_part task_part_of(const struct profile *profile, const struct sample *sample) {
    const struct frame *leaf = profile_leaf(profile, sample->stack);
    enum task_note note = task_note_of(leaf);
    if (note != TASK_NOTES)
        return note == NOTE_RUN ? PART_RUN : PART_NOTE;
    if (sample->stack == sample->subject || profile_subject(profile, sample) != SUBJECT_GAP)
        return (enum task_part)stack_move(profile, sample->subject);
    for (enum move move = MOVE_TRANSFER; move < MOVES && leaf->kind == FRAME_MARKER; move++)
        if (strcmp(leaf->name, move_markers[move]) == 0)
            return (enum task_part)move;
    return idle_is_between_tasks(profile, sample->stack) ? PART_BETWEEN : PART_OWN;
}

static void add_work(struct task_row *row, enum task_part part, const struct sample *sample) {
    row->gpu_ns += sample->values[METRIC_GPU_TIME];
    work_tally_add_operations(&row->moves[part], sample->values);
}

const char *task_peer_of(const struct profile *profile, uint32_t stack) {
    while (profile_stack(profile, stack)->depth > 2)
        stack = profile_stack(profile, stack)->parent;
    bool is_peer = profile_leaf(profile, stack)->kind == FRAME_MARKER;
    return profile_leaf(profile, is_peer ? stack : profile_stack(profile, stack)->parent)->name;
}

static struct task_row *row_of(struct table *rows, const char *name) {
    uint32_t id = table_intern(rows, (const void *)&name);
    return id == NO_ID ? NULL : table_row(rows, id);
}

static int add_sample(struct table *tasks, struct table *peers, const struct profile *profile,
                      const struct sample *sample) {
    struct task_row *row = row_of(tasks, profile_label_value(profile, sample->labels, TASK_KEY));
    if (!row)
        return -ENOMEM;
    enum task_part part = task_part_of(profile, sample);
    const struct frame *above = profile_leaf(profile, profile_stack(profile, sample->stack)->parent);
    if (part == PART_RUN) {
        row->runs += sample->durations.count;
        row->run_ns += sample->values[METRIC_RANGE_TIME];
    } else if (part == PART_NOTE && above->kind == FRAME_PYTHON && !row->submitter) {
        row->submitter = above;
    }
    if (part >= PART_BETWEEN)
        return 0;
    // A gap that no late launch ended is nobody's doing.
    row->idle_ns += profile_stack(profile, sample->subject)->depth > 1 ? sample->values[METRIC_IDLE] : 0;
    if (profile_subject(profile, sample) != SUBJECT_WORK)
        return 0;
    add_work(row, part, sample);
    if (part != PART_TRANSFER)
        return 0;
    row = row_of(peers, task_peer_of(profile, sample->subject));
    if (row)
        add_work(row, part, sample);
    return row ? 0 : -ENOMEM;
}

static int by_gpu_time(const void *left, const void *right) {
    const struct task_row *a = left;
    const struct task_row *b = right;
    return a->gpu_ns != b->gpu_ns ? (a->gpu_ns > b->gpu_ns ? -1 : 1) : strcmp(task_name(a), task_name(b));
}

// NULL without memory.
static struct task_row *rank(const struct table *rows, size_t *count) {
    struct task_row *ranked = calloc((size_t)rows->count + 1, sizeof *ranked);
    if (!ranked)
        return NULL;
    for (uint32_t id = 0; id < rows->count; id++) {
        ranked[*count] = *(const struct task_row *)table_row(rows, id);
        *count += ranked[*count].gpu_ns > 0;
    }
    qsort(ranked, *count, sizeof *ranked, by_gpu_time);
    return ranked;
}

int tasks_build(struct tasks *tasks, const struct profile *profile, bool only_steady) {
    *tasks = (struct tasks){0};
    struct table rows;
    table_init(&rows, sizeof(const char *), sizeof(struct task_row), NO_ID);
    struct table peers = rows;
    int result = 0;
    for (uint32_t id = 0, count = profile_sizes(profile).samples; id < count && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (!only_steady || phase_of(profile, sample->labels) == PHASE_STEADY)
            result = add_sample(&rows, &peers, profile, sample);
    }
    tasks->all = rank(&rows, &tasks->count);
    tasks->peers = rank(&peers, &tasks->peer_count);
    table_clear(&rows);
    table_clear(&peers);
    int64_t named_ns = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        tasks->gpu_ns += tasks->all[i].gpu_ns;
        tasks->runs += tasks->all[i].runs;
        named_ns += tasks->all[i].name ? tasks->all[i].gpu_ns : 0;
    }
    tasks->count = named_ns ? tasks->count : 0;
    tasks->lead = named_ns && (double)named_ns >= LEADING_SHARE * (double)tasks->gpu_ns;
    return tasks->all && tasks->peers ? result : -ENOMEM;
}

void tasks_free(struct tasks *tasks) {
    free(tasks->all);
    free(tasks->peers);
    *tasks = (struct tasks){0};
}
