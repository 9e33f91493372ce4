#include "stackmerge/analysis/summary.h"

#include "stackmerge/analysis/attribution/estimates.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/rules/frame_role.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The part of a tally that is the whole's.
#define WHOLE NO_ID

struct tally {
    uint32_t part, table, id; // the key
    uint32_t last_sample;     // plus 1
    struct summary_row row;
    struct margin_tally *estimate; // NULL while it is exact
};

struct group_row {
    const char *value; // the key
    struct summary_part part;
    struct estimates estimates;
};

struct builder {
    struct summary *summary;
    const struct profile *profile;
    struct table tallies, groups;
    struct efficiencies efficiencies;
    bool has_messages;
    struct margin_slots slots;
    struct estimates estimates; // of the whole
    // The sample that is being added.
    uint32_t id;
    const struct sample *sample;
    enum subject subject;
    int slot;
    struct sample_rows rows;
    struct efficiency efficiency;
};

enum metric summary_default_metric(const struct profile *profile) {
    bool text = profile_has_metric(profile, METRIC_FOLDED) && !profile_has_metric(profile, METRIC_GPU_TIME);
    return text ? METRIC_FOLDED : METRIC_GPU_TIME;
}

enum metric summary_table_metric(const struct summary *summary, enum row_kind kind) {
    enum subject subject = row_kind_infos[kind].subject;
    if (kind == ROW_ALLOCATION)
        return METRIC_ALLOC;
    return kind == ROW_LINE || kind == ROW_LAYER || subject == metric_infos[summary->metric].subject
               ? summary->metric
               : subject_time(subject);
}

static struct summary_part *part_at(const struct builder *builder, uint32_t part) {
    return part == WHOLE ? &builder->summary->whole
                         : &((struct group_row *)table_row(&builder->groups, part))->part;
}

static struct estimates *estimates_at(struct builder *builder, uint32_t part) {
    return part == WHOLE ? &builder->estimates
                         : &((struct group_row *)table_row(&builder->groups, part))->estimates;
}

static bool add_estimate(const struct builder *builder, struct tally *tally) {
    enum metric metric = summary_table_metric(builder->summary, tally->table);
    if (builder->slot < 0 || !coverage_affects(metric))
        return true;
    tally->estimate = tally->estimate ? tally->estimate : calloc(1, sizeof *tally->estimate);
    if (tally->estimate)
        margin_add(tally->estimate, builder->profile, builder->sample, builder->slot, metric);
    return tally->estimate != NULL;
}

static int64_t backward_ns_of(const struct builder *builder) {
    return builder->summary->rows.parts[builder->sample->subject].backward
               ? builder->sample->values[METRIC_GPU_TIME]
               : 0;
}

static int64_t count_calls(const struct sample *sample) {
    return sample->durations.count ? sample->durations.count : sample_value(sample, METRIC_POOL_ALLOCATIONS);
}

// A sample that is only inside the row's range adds its values, and is not one of the row's calls.
static int add_to_row(struct builder *builder, uint32_t part, enum row_kind table, uint32_t id,
                      bool is_inside) {
    const struct sample *sample = builder->sample;
    uint32_t place =
        id == NO_ID ? NO_ID : table_intern(&builder->tallies, &(struct tally){.part = part, table, id});
    if (place == NO_ID)
        return -ENOMEM;
    struct tally *tally = table_row(&builder->tallies, place);
    struct summary_row *row = &tally->row;
    if (!row->name) {
        const struct row *named = rows_at(&builder->summary->rows, id);
        *row = (struct summary_row){named->name, named->frame, .id = id};
        part_at(builder, part)->tables[table].count++;
    }
    if (tally->last_sample == builder->id + 1) // a range within itself
        return 0;
    tally->last_sample = builder->id + 1;
    if (!add_estimate(builder, tally))
        return -ENOMEM;
    sample_add_values(sample, row->values, METRICS);
    efficiency_add(&row->efficiency, &builder->efficiency);
    row->backward_ns += backward_ns_of(builder);
    row->lacks_bus_bytes = row->lacks_bus_bytes || (sample_find_value(sample, METRIC_MESSAGE_BYTES) &&
                                                    !sample_find_value(sample, METRIC_BUS_BYTES));
    if (is_inside)
        return 0;
    if (table == ROW_RANGE && !row->frame)
        row->frame = rows_at(&builder->summary->rows, builder->rows.line)->frame;
    int64_t calls = builder->subject == SUBJECT_WORK ? sample->values[METRIC_COUNT] : count_calls(sample);
    if (__builtin_add_overflow(row->calls, calls, &row->calls)) // a profile bounds each of the two alone
        row->calls = INT64_MAX;
    return durations_merge(&row->durations, &sample->durations);
}

static void add_to_totals(struct summary_totals *totals, const struct builder *builder) {
    const struct profile *profile = builder->profile;
    const struct sample *sample = builder->sample;
    const int64_t *values = sample->values;
    enum frame_kind kind = profile_leaf(profile, sample->subject)->kind;
    if (frame_kind_is_operation(kind))
        work_tally_add_operations(kind == FRAME_KERNEL ? &totals->kernels
                                  : kind == FRAME_COPY ? &totals->copies
                                                       : &totals->memsets,
                                  values);
    if (profile_stack_is_under(profile, sample->subject, MARKER_MIGRATION))
        work_tally_add_operations(&totals->migrations, values);
    else if (profile_stack_is_under(profile, sample->subject, MARKER_SPILL))
        work_tally_add_operations(&totals->spills, values);
    else if (profile_stack_is_under(profile, sample->subject, MARKER_TRANSFER))
        work_tally_add_operations(&totals->transfers, values);
    if (kind == FRAME_CALL)
        work_tally_add(&totals->calls, sample->durations.count, values[METRIC_HOST_TIME], 0);
    if (builder->summary->rows.by_stack[sample->subject].allocates)
        work_tally_add(&totals->allocations, count_calls(sample), values[METRIC_HOST_TIME],
                       values[METRIC_ALLOC]);
    totals->backward_ns += backward_ns_of(builder);
    totals->idle_ns += values[METRIC_IDLE];
    totals->live_bytes += values[METRIC_LIVE];
    totals->unattributed +=
        profile_stack_is_under(profile, sample->subject, MARKER_UNATTRIBUTED) ? values[METRIC_COUNT] : 0;
    totals->other +=
        profile_stack_is_under(profile, sample->subject, MARKER_OTHER) ? values[METRIC_COUNT] : 0;
}

static int add_to_modules(struct builder *builder, uint32_t part) {
    struct rows *rows = &builder->summary->rows;
    int result = 0;
    uint32_t id = module_tree_node_of(&rows->modules, rows->profile, rows->parts[builder->sample->subject]);
    while (id != NO_ID && result == 0) {
        const struct module_node *node = module_tree_node(&rows->modules, id);
        if (node->frame)
            result = add_to_row(
                builder, part, ROW_MODULE,
                rows_intern(rows, ROW_MODULE, *node->path ? node->path : node->model, node->frame), false);
        id = node->parent;
    }
    return result;
}

static int add_to_part(struct builder *builder, uint32_t id) {
    struct summary *summary = builder->summary;
    struct summary_part *part = part_at(builder, id);
    const struct sample *sample = builder->sample;
    struct sample_rows rows = builder->rows;
    sample_add_values(sample, part->values, METRICS);
    estimates_add(estimates_at(builder, id), builder->profile, sample, builder->slot);
    part->total = part->values[summary->metric];
    part->calls = part->values[METRIC_COUNT];
    add_to_totals(&part->totals, builder);
    efficiency_add(&part->efficiency, &builder->efficiency);
    const struct stack_facts *facts = summary->rows.by_stack;
    int result = 0;
    if (rows.line != NO_ID && facts[sample->subject].allocates)
        result = add_to_row(builder, id, ROW_ALLOCATION, rows.line, false);
    // It is of a pool's blocks, or only says what an earlier call still holds or has let go.
    if (builder->subject == SUBJECT_CALL && !sample->durations.count && !sample->values[METRIC_HOST_TIME] &&
        !metric_is_of_memory(summary->metric))
        return result;
    if (result == 0 && rows.leaf != NO_ID)
        result = add_to_row(builder, id, (enum row_kind)rows_at(&summary->rows, rows.leaf)->kind, rows.leaf,
                            false);
    // A message has only its bytes, and gives its line no row by any other metric.
    bool is_ranked = builder->subject == metric_infos[summary->metric].subject &&
                     (rows.leaf != NO_ID || summary->metric > METRIC_FOLDED);
    if (result == 0 && rows.line != NO_ID && is_ranked)
        result = add_to_row(builder, id, ROW_LINE, rows.line, false);
    if (result == 0 && rows.layer != NO_ID && is_ranked)
        result = add_to_row(builder, id, ROW_LAYER, rows.layer, false);
    if (result == 0 && rows.layer != NO_ID && builder->subject == SUBJECT_WORK)
        result = add_to_modules(builder, id);
    if (result == 0 && rows.line != NO_ID && builder->has_messages &&
        sample_is_collective(builder->profile, sample))
        result = add_to_row(builder, id, ROW_COLLECTIVE, rows.line, false);
    if (result == 0 && frame_is_shape(profile_leaf(builder->profile, sample->stack)))
        result = add_to_row(builder, id, ROW_SHAPE, rows_of_shape(&summary->rows, sample->stack), false);
    if (result == 0 && rows.site != NO_ID)
        result = add_to_row(builder, id, ROW_CALL_SITE, rows.site, false);
    for (uint32_t range = facts[sample->subject].range;
         range && result == 0 && builder->subject != SUBJECT_RANGE;
         range = facts[profile_stack(builder->profile, range)->parent].range)
        result = add_to_row(builder, id, ROW_RANGE, rows_of_range(&summary->rows, range), true);
    return result;
}

static int add_sample(struct builder *builder, uint32_t id) {
    struct summary *summary = builder->summary;
    const struct sample *sample = builder->sample = profile_sample(builder->profile, id);
    builder->id = id;
    builder->subject = profile_subject(builder->profile, sample);
    builder->slot = estimates_slot(&summary->rows, builder->slots, sample);
    builder->efficiency = efficiency_of(&builder->efficiencies, sample);
    int result = rows_of_sample(&summary->rows, sample, &builder->rows);
    if (result == 0)
        result = add_to_part(builder, WHOLE);
    if (result < 0 || !summary->group_key)
        return result;
    const char *value = profile_label_value(builder->profile, sample->labels, summary->group_key);
    uint32_t group = table_intern(&builder->groups, (const void *)&value);
    return group == NO_ID ? -ENOMEM : add_to_part(builder, group);
}

static int by_value_then_name(const void *left, const void *right) {
    const struct summary_row *a = left;
    const struct summary_row *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int by_gpu_time_first(const void *left, const void *right) {
    int64_t a = ((const struct summary_row *)left)->values[METRIC_GPU_TIME];
    int64_t b = ((const struct summary_row *)right)->values[METRIC_GPU_TIME];
    return a != b ? (a > b ? -1 : 1) : by_value_then_name(left, right);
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
        estimates_margins(&row->estimates, summary->groups[summary->group_count].margins);
        summary->groups[summary->group_count++].label_value = row->value;
    }
    estimates_margins(&builder->estimates, summary->whole.margins);
    for (size_t i = 0; i < count_tables(summary); i++) {
        struct summary_rows *table = nth_table(summary, i);
        *table = (struct summary_rows){calloc(table->count + 1, sizeof *table->rows), 0};
        if (!table->rows)
            return -ENOMEM;
    }
    for (uint32_t id = 0; id < builder->tallies.count; id++) {
        struct tally *tally = table_row(&builder->tallies, id);
        struct summary_rows *table = &nth_part(summary, tally->part)->tables[tally->table];
        // In the steady phase, a line may have only memory that came and went outside it.
        if (tally->table == ROW_ALLOCATION && !tally->row.calls && !tally->row.values[METRIC_LIVE] &&
            !tally->row.values[METRIC_ALLOC])
            continue;
        enum metric metric = summary_table_metric(summary, tally->table);
        tally->row.value = tally->row.values[metric];
        if (tally->estimate)
            tally->row.margin =
                margin_of(tally->estimate, estimates_at(builder, tally->part)->sampled, metric);
        table->rows[table->count++] = tally->row; // NOLINT(clang-analyzer-core.NullDereference): made above
        tally->row.durations = (struct durations){0};
    }
    for (size_t i = 0; i < count_tables(summary); i++) {
        struct summary_rows *table = nth_table(summary, i);
        qsort(table->rows, table->count, sizeof *table->rows,
              i % ROW_KINDS == ROW_RANGE ? by_gpu_time_first : by_value_then_name);
    }
    qsort(summary->groups, summary->group_count, sizeof *summary->groups, by_total_then_value);
    return 0;
}

int summary_build(struct summary *summary, const struct profile *profile, enum metric metric,
                  const char *group_key) {
    *summary =
        (struct summary){.metric = metric == DEFAULT_METRIC ? summary_default_metric(profile) : metric,
                         .folded_places = profile_measure(profile, MEASURE_METRIC, METRIC_FOLDED)->places,
                         .group_key = group_key,
                         .coverage = profile_coverage(profile)};
    struct builder builder = {.summary = summary,
                              .profile = profile,
                              .has_messages = profile_has_metric(profile, METRIC_MESSAGE_BYTES),
                              .slots = margin_slots_of(profile)};
    table_init(&builder.tallies, offsetof(struct tally, last_sample), sizeof(struct tally), NO_ID);
    table_init(&builder.groups, offsetof(struct group_row, part), sizeof(struct group_row), NO_ID);
    int result = rows_init(&summary->rows, profile);
    if (result == 0)
        result = efficiencies_build(&builder.efficiencies, &summary->rows);
    for (uint32_t id = 0, count = profile_sizes(profile).samples; id < count && result == 0; id++)
        result = add_sample(&builder, id);
    if (result == 0)
        result = rank(&builder);
    if (result == 0)
        result = gpu_uses_build(&summary->gpus, profile);
    for (uint32_t id = 0; id < builder.tallies.count; id++) {
        struct tally *tally = table_row(&builder.tallies, id);
        durations_free(&tally->row.durations);
        free(tally->estimate);
    }
    table_clear(&builder.tallies);
    table_clear(&builder.groups);
    efficiencies_free(&builder.efficiencies);
    return result;
}

void summary_free(struct summary *summary) {
    for (size_t i = 0; i < count_tables(summary); i++) {
        struct summary_rows *table = nth_table(summary, i);
        for (size_t row = 0; table->rows && row < table->count; row++)
            durations_free(&table->rows[row].durations);
        free(table->rows);
    }
    rows_free(&summary->rows);
    free(summary->groups);
    table_clear(&summary->gpus);
    *summary = (struct summary){0};
}
