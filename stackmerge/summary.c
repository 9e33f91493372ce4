#include "summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The part of a tally that is the whole's.
#define WHOLE NO_ID

struct tally {
    uint32_t part, id; // the key
    struct summary_row row;
};

struct group_row {
    const char *value; // the key
    struct summary_part part;
};

struct gpu_row {
    const char *process, *uuid; // the key
    int64_t busy_ns, first_ns, last_ns;
    bool started;
};

struct builder {
    struct summary *summary;
    const struct profile *profile;
    struct table tallies, groups, gpus;
};

enum metric summary_default_metric(const struct profile *profile) {
    bool text = profile_has_metric(profile, METRIC_FOLDED) && !profile_has_metric(profile, METRIC_GPU_TIME);
    return text ? METRIC_FOLDED : METRIC_GPU_TIME;
}

static struct summary_part *part_at(const struct builder *builder, uint32_t part) {
    return part == WHOLE ? &builder->summary->whole
                         : &((struct group_row *)table_row(&builder->groups, part))->part;
}

static int add_to_row(struct builder *builder, uint32_t part, uint32_t id, const struct sample *sample) {
    if (id == NO_ID)
        return 0;
    uint32_t tally = table_intern(&builder->tallies, &(struct tally){.part = part, .id = id});
    if (tally == NO_ID)
        return -ENOMEM;
    struct summary_row *row = &((struct tally *)table_row(&builder->tallies, tally))->row;
    if (!row->name) {
        const struct row *named = rows_at(&builder->summary->rows, id);
        *row = (struct summary_row){named->name, named->frame, id, .min_ns = INT64_MAX};
        part_at(builder, part)->tables[named->kind].count++;
    }
    row->value += sample->values[builder->summary->metric];
    row->calls += sample->values[METRIC_COUNT];
    row->bytes += sample->values[METRIC_BYTES];
    if (sample->durations.count && sample->durations.min < row->min_ns)
        row->min_ns = sample->durations.min;
    if (sample->durations.max > row->max_ns)
        row->max_ns = sample->durations.max;
    return 0;
}

static void add_to_totals(struct summary_totals *totals, const struct profile *profile,
                          const struct sample *sample) {
    enum frame_kind kind = profile_leaf(profile, sample->stack)->kind;
    int64_t count = sample->values[METRIC_COUNT];
    int64_t ns = sample->values[METRIC_GPU_TIME];
    if (kind == FRAME_KERNEL) {
        totals->kernels += count;
        totals->kernel_ns += ns;
    } else if (kind == FRAME_COPY) {
        totals->copies += count;
        totals->copy_ns += ns;
        totals->copy_bytes += sample->values[METRIC_BYTES];
    } else if (kind == FRAME_MEMSET) {
        totals->memsets += count;
        totals->memset_ns += ns;
        totals->memset_bytes += sample->values[METRIC_BYTES];
    }
    totals->unattributed += profile_stack_is_under(profile, sample->stack, MARKER_UNATTRIBUTED) ? count : 0;
    totals->other += profile_stack_is_under(profile, sample->stack, MARKER_OTHER) ? count : 0;
}

static int add_to_part(struct builder *builder, uint32_t id, struct sample_rows rows,
                       const struct sample *sample) {
    struct summary_part *part = part_at(builder, id);
    part->total += sample->values[builder->summary->metric];
    part->calls += sample->values[METRIC_COUNT];
    add_to_totals(&part->totals, builder->profile, sample);
    int result = add_to_row(builder, id, rows.leaf, sample);
    return result < 0 ? result : add_to_row(builder, id, rows.line, sample);
}

static int add_sample(struct builder *builder, const struct sample *sample) {
    struct summary *summary = builder->summary;
    struct sample_rows rows;
    int result = rows_of_sample(&summary->rows, sample, &rows);
    if (result == 0)
        result = add_to_part(builder, WHOLE, rows, sample);
    if (result < 0 || !summary->group_key)
        return result;
    const char *value = profile_label_value(builder->profile, sample->labels, summary->group_key);
    uint32_t group = table_intern(&builder->groups, (const void *)&value);
    return group == NO_ID ? -ENOMEM : add_to_part(builder, group, rows, sample);
}

static int by_value_then_name(const void *left, const void *right) {
    const struct summary_row *a = left;
    const struct summary_row *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int by_total_then_value(const void *left, const void *right) {
    const struct summary_part *a = left;
    const struct summary_part *b = right;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return strverscmp(a->label_value ? a->label_value : "", b->label_value ? b->label_value : "");
}

// The whole comes after the groups.
static struct summary_part *nth_part(struct summary *summary, size_t index) {
    return index < summary->group_count ? &summary->groups[index] : &summary->whole;
}

static size_t count_tables(const struct summary *summary) {
    return (summary->group_count + 1) * ROW_KINDS;
}

static struct summary_rows *nth_table(struct summary *summary, size_t index) {
    return &nth_part(summary, index / ROW_KINDS)->tables[index % ROW_KINDS];
}

static int rank(struct builder *builder) {
    struct summary *summary = builder->summary;
    summary->groups = calloc((size_t)builder->groups.count + 1, sizeof *summary->groups);
    if (!summary->groups)
        return -ENOMEM;
    for (uint32_t id = 0; id < builder->groups.count; id++) {
        const struct group_row *row = table_row(&builder->groups, id);
        summary->groups[summary->group_count] = row->part;
        summary->groups[summary->group_count++].label_value = row->value;
    }
    for (size_t i = 0; i < count_tables(summary); i++) {
        struct summary_rows *table = nth_table(summary, i);
        *table = (struct summary_rows){calloc(table->count + 1, sizeof *table->rows), 0};
        if (!table->rows)
            return -ENOMEM;
    }
    for (uint32_t id = 0; id < builder->tallies.count; id++) {
        struct tally *tally = table_row(&builder->tallies, id);
        struct summary_rows *table =
            &nth_part(summary, tally->part)->tables[rows_at(&summary->rows, tally->id)->kind];
        tally->row.min_ns = tally->row.min_ns > tally->row.max_ns ? 0 : tally->row.min_ns;
        table->rows[table->count++] = tally->row;
    }
    for (size_t i = 0; i < count_tables(summary); i++) {
        struct summary_rows *table = nth_table(summary, i);
        qsort(table->rows, table->count, sizeof *table->rows, by_value_then_name);
    }
    qsort(summary->groups, summary->group_count, sizeof *summary->groups, by_total_then_value);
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

static int list_gpus(struct summary *summary, const struct profile *profile, const struct table *rows) {
    summary->gpus = calloc((size_t)rows->count + 1, sizeof *summary->gpus);
    if (!summary->gpus)
        return -ENOMEM;
    for (uint32_t id = 0; id < rows->count; id++) {
        const struct gpu_row *row = table_row(rows, id);
        const struct gpu *known = profile_find_gpu(profile, row->uuid);
        struct summary_gpu gpu = {profile_find_process(profile, row->process), row->uuid ? row->uuid : "",
                                  known ? known->name : "GPU", .busy_ns = row->busy_ns};
        if (__builtin_sub_overflow(row->last_ns, row->first_ns, &gpu.span_ns))
            gpu.span_ns = 0;
        summary->gpus[summary->gpu_count++] = gpu;
    }
    return 0;
}

int summary_build(struct summary *summary, const struct profile *profile, enum metric metric,
                  const char *group_key) {
    *summary = (struct summary){.metric = metric == METRICS ? summary_default_metric(profile) : metric,
                                .group_key = group_key};
    struct builder builder = {.summary = summary, .profile = profile};
    table_init(&builder.tallies, offsetof(struct tally, row), sizeof(struct tally), NO_ID);
    table_init(&builder.groups, offsetof(struct group_row, part), sizeof(struct group_row), NO_ID);
    table_init(&builder.gpus, offsetof(struct gpu_row, busy_ns), sizeof(struct gpu_row), NO_ID);

    struct profile_sizes sizes = profile_sizes(profile);
    int result = rows_init(&summary->rows, profile);
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++)
        result = add_sample(&builder, profile_sample(profile, id));
    for (uint32_t id = 0; id < sizes.points && result == 0; id++)
        result = add_point(&builder.gpus, profile, profile_point(profile, id));
    if (result == 0)
        result = rank(&builder);
    if (result == 0)
        result = list_gpus(summary, profile, &builder.gpus);
    table_clear(&builder.tallies);
    table_clear(&builder.groups);
    table_clear(&builder.gpus);
    return result;
}

void summary_free(struct summary *summary) {
    for (size_t i = 0; i < count_tables(summary); i++)
        free(nth_table(summary, i)->rows);
    rows_free(&summary->rows);
    free(summary->groups);
    free(summary->gpus);
    *summary = (struct summary){0};
}
