#include "summary.h"

#include "string_table.h"
#include "view.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINES, KERNELS, COPIES, LEAVES, GROUPINGS };

struct grouped_row {
    const char *name, *file; // the key: two files of one name stay apart
    struct summary_row row;
};

struct gpu_row {
    const char *process, *uuid; // the key
    int64_t busy_ns, first_ns, last_ns;
    bool started;
};

struct summary_store {
    struct view *view;
    struct string_table names;
    struct table groups[GROUPINGS];
    struct table gpus;
};

enum metric summary_default_metric(const struct profile *profile) {
    bool text = profile_has_metric(profile, METRIC_FOLDED) && !profile_has_metric(profile, METRIC_GPU_TIME);
    return text ? METRIC_FOLDED : METRIC_GPU_TIME;
}

static int add_to_row(struct summary *summary, int grouping, const char *name, const struct frame *frame,
                      const struct sample *sample) {
    struct summary_store *store = summary->store;
    struct grouped_row key = {.name =
                                  string_table_text(&store->names, string_table_intern(&store->names, name)),
                              .file = frame ? frame->file : NULL};
    uint32_t id = key.name ? table_intern(&store->groups[grouping], &key) : NO_ID;
    if (id == NO_ID)
        return -ENOMEM;
    struct summary_row *row = &((struct grouped_row *)table_row(&store->groups[grouping], id))->row;
    if (!row->name)
        *row = (struct summary_row){.name = key.name, .frame = frame, .min_ns = INT64_MAX};
    row->value += sample->values[summary->metric];
    row->calls += sample->values[METRIC_COUNT];
    row->bytes += sample->values[METRIC_BYTES];
    if (sample->durations.count && sample->durations.min < row->min_ns)
        row->min_ns = sample->durations.min;
    if (sample->durations.max > row->max_ns)
        row->max_ns = sample->durations.max;
    return 0;
}

static int add_line(struct summary *summary, const struct profile *profile, const struct sample *sample) {
    struct view *view = summary->store->view;
    uint32_t frame = view_user_frame(view, sample->stack);
    if (frame != NO_ID)
        return add_to_row(summary, LINES, view_name(view, frame), profile_frame(profile, frame), sample);
    if (profile_stack_is_under(profile, sample->stack, MARKER_UNATTRIBUTED))
        return add_to_row(summary, LINES, MARKER_UNATTRIBUTED, NULL, sample);
    if (profile_stack_is_under(profile, sample->stack, MARKER_OTHER))
        return add_to_row(summary, LINES, MARKER_OTHER, NULL, sample);
    const char *thread = profile_label_value(profile, sample->labels, "thread");
    const uint32_t *shown;
    size_t depth = view_stack(view, sample->stack, &shown);
    for (size_t i = 0; i < depth; i++)
        if (strcmp(view_name(view, shown[i]), MARKER_SEVERAL_CALLERS) == 0)
            return add_to_row(summary, LINES, MARKER_SEVERAL_CALLERS, NULL, sample);
    bool has_root = depth && profile_frame(profile, *shown)->kind == FRAME_NATIVE;
    char name[256];
    (void)snprintf(name, sizeof name, "[%.200s, on thread %s]",
                   has_root ? view_name(view, *shown) : "library code", thread ? thread : "?");
    return add_to_row(summary, LINES, name, NULL, sample);
}

static int add_sample(struct summary *summary, const struct profile *profile, const struct sample *sample) {
    struct summary_totals *totals = &summary->totals;
    const struct frame *leaf = profile_leaf(profile, sample->stack);
    const char *name = view_bare_name(summary->store->view, profile_stack(profile, sample->stack)->frame);
    int64_t count = sample->values[METRIC_COUNT];
    int64_t ns = sample->values[METRIC_GPU_TIME];
    summary->total += sample->values[summary->metric];
    if (summary->metric == METRIC_FOLDED)
        return add_to_row(summary, LEAVES, name, leaf, sample);
    if (leaf->kind == FRAME_KERNEL) {
        totals->kernels += count;
        totals->kernel_ns += ns;
    } else if (leaf->kind == FRAME_COPY) {
        totals->copies += count;
        totals->copy_ns += ns;
        totals->copy_bytes += sample->values[METRIC_BYTES];
    } else if (leaf->kind == FRAME_MEMSET) {
        totals->memsets += count;
        totals->memset_ns += ns;
        totals->memset_bytes += sample->values[METRIC_BYTES];
    } else {
        return 0;
    }
    if (profile_stack_is_under(profile, sample->stack, MARKER_UNATTRIBUTED))
        totals->unattributed += count;
    if (profile_stack_is_under(profile, sample->stack, MARKER_OTHER))
        totals->other += count;
    int result = add_to_row(summary, leaf->kind == FRAME_KERNEL ? KERNELS : COPIES, name, leaf, sample);
    return result < 0 ? result : add_line(summary, profile, sample);
}

static int by_value_then_name(const void *left, const void *right) {
    const struct summary_row *a = left;
    const struct summary_row *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int rank(const struct table *group, struct summary_rows *ranked) {
    ranked->rows = calloc((size_t)group->count + 1, sizeof *ranked->rows);
    if (!ranked->rows)
        return -ENOMEM;
    for (uint32_t id = 0; id < group->count; id++) {
        struct summary_row row = ((struct grouped_row *)table_row(group, id))->row;
        row.min_ns = row.min_ns > row.max_ns ? 0 : row.min_ns;
        ranked->rows[ranked->count++] = row;
    }
    qsort(ranked->rows, ranked->count, sizeof *ranked->rows, by_value_then_name);
    return 0;
}

static int add_point(struct table *gpus, const struct profile *profile, const struct point *point) {
    struct gpu_row key = {.process = profile_label_value(profile, point->labels, "process"),
                          .uuid = profile_label_value(profile, point->labels, "gpu")};
    uint32_t id = table_intern(gpus, &key);
    if (id == NO_ID)
        return -ENOMEM;
    struct gpu_row *row = table_row(gpus, id);
    if (point->series == SERIES_BUSY) {
        row->busy_ns += point->value;
    } else if (point->series == SERIES_FIRST_START && (!row->started || point->value < row->first_ns)) {
        row->first_ns = point->value;
        row->started = true;
    } else if (point->series == SERIES_LAST_END && point->value > row->last_ns) {
        row->last_ns = point->value;
    }
    return 0;
}

static int list_gpus(struct summary *summary, const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    const struct table *rows = &summary->store->gpus;
    summary->gpus = calloc((size_t)rows->count + 1, sizeof *summary->gpus);
    if (!summary->gpus)
        return -ENOMEM;
    for (uint32_t id = 0; id < rows->count; id++) {
        const struct gpu_row *row = table_row(rows, id);
        struct summary_gpu gpu = {.uuid = row->uuid ? row->uuid : "", .name = "GPU", .busy_ns = row->busy_ns};
        if (__builtin_sub_overflow(row->last_ns, row->first_ns, &gpu.span_ns))
            gpu.span_ns = 0;
        // A profile's strings are interned, so equal ones have one address.
        for (uint32_t i = 0; i < sizes.processes && !gpu.process; i++)
            if (profile_process(profile, i)->id == row->process)
                gpu.process = profile_process(profile, i);
        for (uint32_t i = 0; i < sizes.gpus; i++)
            if (profile_gpu(profile, i)->uuid == row->uuid)
                gpu.name = profile_gpu(profile, i)->name;
        summary->gpus[summary->gpu_count++] = gpu;
    }
    return 0;
}

int summary_build(struct summary *summary, const struct profile *profile) {
    struct summary_store *store = malloc(sizeof *store);
    *summary = (struct summary){.metric = summary_default_metric(profile), .store = store};
    if (!store)
        return -ENOMEM;
    string_table_init(&store->names, SIZE_MAX);
    for (int i = 0; i < GROUPINGS; i++)
        table_init(&store->groups[i], offsetof(struct grouped_row, row), sizeof(struct grouped_row), NO_ID);
    table_init(&store->gpus, offsetof(struct gpu_row, busy_ns), sizeof(struct gpu_row), NO_ID);
    store->view = view_new(profile, VIEW_DEFAULT);

    struct profile_sizes sizes = profile_sizes(profile);
    int result = store->view ? 0 : -ENOMEM;
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++)
        result = add_sample(summary, profile, profile_sample(profile, id));
    for (uint32_t id = 0; id < sizes.points && result == 0; id++)
        result = add_point(&store->gpus, profile, profile_point(profile, id));
    summary->totals.dropped = profile_dropped(profile);
    struct summary_rows *ranked[GROUPINGS] = {&summary->lines, &summary->kernels, &summary->copies,
                                              &summary->leaves};
    for (int i = 0; i < GROUPINGS && result == 0; i++)
        result = rank(&store->groups[i], ranked[i]);
    return result < 0 ? result : list_gpus(summary, profile);
}

void summary_free(struct summary *summary) {
    struct summary_store *store = summary->store;
    if (store) {
        view_free(store->view);
        string_table_clear(&store->names);
        for (int i = 0; i < GROUPINGS; i++)
            table_clear(&store->groups[i]);
        table_clear(&store->gpus);
    }
    free(store);
    free(summary->lines.rows);
    free(summary->kernels.rows);
    free(summary->copies.rows);
    free(summary->leaves.rows);
    free(summary->gpus);
    *summary = (struct summary){0};
}
