#include "base/clock.h"
#include "base/encoding.h"
#include "base/json/fields.h"
#include "exporters/profile_json/heartbeat_json.h"
#include "exporters/profile_json/measure_heads.h"
#include "exporters/profile_json/profile_json.h"
#include "stackmerge/model/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// For each number in the file, the id in the profile.
struct id_map {
    uint32_t *ids;
    size_t count;
};

struct reader {
    struct json_fields fields;
    struct profile *profile;
    const struct json_value *root;
    int64_t base_ns;
    struct json_column strings;
    struct id_map frames, stacks, label_sets, buckets;
};

static bool going(const struct reader *reader) {
    return reader->fields.result == 0;
}

// Takes the result of adding to the profile.
static void check(struct reader *reader, int result) {
    if (going(reader))
        reader->fields.result = error_from_code(reader->fields.error, result);
}

static struct json_column column(struct reader *reader, const char *table, const char *name, size_t length) {
    return json_fields_column(&reader->fields, json_tree_member(reader->root, table), table, name, length);
}

static struct json_column list(struct reader *reader, const char *name) {
    return json_fields_column(&reader->fields, reader->root, "", name, JSON_ANY_LENGTH);
}

static void new_map(struct reader *reader, struct id_map *map, size_t count) {
    map->ids = calloc(count + 1, sizeof *map->ids);
    map->count = map->ids ? count : 0;
    check(reader, map->ids ? 0 : -ENOMEM);
}

static uint32_t mapped(struct reader *reader, const struct id_map *map, struct json_column from, size_t row) {
    size_t number = json_fields_index_at(&reader->fields, from, row, map->count);
    return going(reader) ? map->ids[number] : 0;
}

static const char *string_at(struct reader *reader, struct json_column from, size_t row) {
    size_t number = json_fields_index_at(&reader->fields, from, row, json_tree_length(reader->strings.array));
    const char *text = json_tree_string(json_tree_item(reader->strings.array, number));
    if (!text)
        json_fields_fail(&reader->fields, "strings[%zu] is no string", number);
    return text ? text : "";
}

static void read_sources(struct reader *reader) {
    struct json_fields *fields = &reader->fields;
    const struct json_value *processes = list(reader, "processes").array;
    for (size_t i = 0; i < json_tree_length(processes) && going(reader); i++) {
        const struct json_value *object = json_tree_item(processes, i);
        int64_t base = reader->base_ns;
        struct process process = {
            .id = json_fields_string(fields, object, "id"),
            .run = json_fields_string(fields, object, "run"),
            .host = json_fields_string(fields, object, "host"),
            .command = json_fields_string(fields, object, "command"),
            .pid = json_fields_int(fields, object, "pid", 0, INT32_MAX),
            .start_ns = base + json_fields_int(fields, object, "start_ns", -base, LATEST_NS - base),
            .end_ns = base + json_fields_int(fields, object, "end_ns", -base, LATEST_NS - base),
            .recorded_ns = json_fields_int(fields, object, "recorded_ns", 0, INT64_MAX),
            .complete = json_tree_is(json_tree_member(object, "complete"), IS_TRUE),
            .hooks = json_tree_string(json_tree_member(object, "hooks")),
            .sources = json_tree_string(json_tree_member(object, "sources"))};
        const char *said = json_tree_string(json_tree_member(object, "ending"));
        process.ending = process.complete ? ENDING_DONE : ENDING_NONE;
        for (enum ending ending = ENDING_NONE + 1; said && ending < ENDINGS; ending++)
            process.ending = strcmp(said, ending_names[ending]) == 0 ? ending : process.ending;
        heartbeat_json_read(fields, object, base, &process);
        if (going(reader))
            check(reader, profile_add_process(reader->profile, process));
        heartbeat_release(process.heartbeat);
    }
    const struct json_value *gpus = list(reader, "gpus").array;
    for (size_t i = 0; i < json_tree_length(gpus) && going(reader); i++) {
        const struct json_value *object = json_tree_item(gpus, i);
        struct gpu gpu = {json_fields_string(fields, object, "uuid"),
                          .name = json_fields_string(fields, object, "name")};
        if (json_tree_member(object, "capability"))
            gpu.specs = (struct gpu_specs){json_fields_int(fields, object, "capability", 0, INT32_MAX),
                                           json_fields_int(fields, object, "multiprocessors", 0, INT32_MAX),
                                           json_fields_int(fields, object, "clock_khz", 0, INT32_MAX),
                                           json_fields_int(fields, object, "bandwidth", 0, INT64_MAX), 0};
        if (json_tree_member(object, "memory"))
            gpu.specs.memory = json_fields_int(fields, object, "memory", 0, INT64_MAX);
        check(reader, profile_add_gpu(reader->profile, gpu));
    }
}

static void read_losses(struct reader *reader) {
    const struct json_value *all = measure_heads_find(&reader->fields, reader->root, "losses");
    for (size_t i = 0; going(reader) && json_tree_key(all, i); i++) {
        const char *name = json_tree_key(all, i);
        if (measure_heads_skip(reader->profile, MEASURE_LOSS, name, json_tree_member(all, name)))
            continue;
        int64_t count = json_fields_int(&reader->fields, all, name, 0, INT64_MAX);
        check(reader, profile_add_loss(reader->profile,
                                       measure_heads_read(&reader->fields, reader->profile, MEASURE_LOSS,
                                                          name, NULL, NULL),
                                       count));
    }
}

static void read_frames(struct reader *reader) {
    struct json_column kinds = column(reader, "frames", "kind", JSON_ANY_LENGTH);
    size_t count = json_tree_length(kinds.array);
    struct json_column names = column(reader, "frames", "name", count);
    struct json_column files = column(reader, "frames", "file", count);
    struct json_column lines = column(reader, "frames", "line", count);
    struct json_column libraries = {0};
    if (json_tree_member(json_tree_member(reader->root, "frames"), "library"))
        libraries = column(reader, "frames", "library", count);
    new_map(reader, &reader->frames, count);
    profile_reserve(reader->profile, (struct profile_sizes){.frames = (uint32_t)count});
    for (size_t i = 0; i < reader->frames.count && going(reader); i++) {
        struct frame frame = {string_at(reader, names, i), string_at(reader, files, i),
                              (uint32_t)json_fields_int_at(&reader->fields, lines, i, 0, UINT32_MAX),
                              .kind = frame_kind_of(string_at(reader, kinds, i))};
        if (libraries.array && *string_at(reader, libraries, i))
            frame.library = string_at(reader, libraries, i);
        reader->frames.ids[i] = profile_intern_frame(reader->profile, frame);
    }
}

static void read_stacks(struct reader *reader) {
    struct json_column parents = column(reader, "stacks", "parent", JSON_ANY_LENGTH);
    size_t count = json_tree_length(parents.array);
    struct json_column frames = column(reader, "stacks", "frame", count);
    new_map(reader, &reader->stacks, count + 1);
    profile_reserve(reader->profile, (struct profile_sizes){.stacks = (uint32_t)count});
    for (size_t i = 0; i + 1 < reader->stacks.count && going(reader); i++) {
        uint32_t parent = reader->stacks.ids[json_fields_index_at(&reader->fields, parents, i, i + 1)];
        uint32_t id =
            profile_intern_stack(reader->profile, parent, mapped(reader, &reader->frames, frames, i));
        if (id == NO_ID)
            json_fields_fail(&reader->fields, "stack %zu is over %d frames deep, or there are too many",
                             i + 1, MAX_STACK_DEPTH);
        reader->stacks.ids[i + 1] = id;
    }
}

static void read_label_sets(struct reader *reader) {
    const struct json_value *sets = list(reader, "label_sets").array;
    new_map(reader, &reader->label_sets, json_tree_length(sets));
    for (size_t i = 0; i < reader->label_sets.count && going(reader); i++) {
        struct json_column set = {json_tree_item(sets, i), "label_sets", "[]"};
        size_t count = json_tree_length(set.array) / 2;
        if (!json_tree_is(set.array, IS_ARRAY) || json_tree_length(set.array) % 2 || count > MAX_LABELS) {
            json_fields_fail(&reader->fields, "label_sets[%zu] is not a list of at most %d pairs", i,
                             MAX_LABELS);
            return;
        }
        struct label labels[MAX_LABELS];
        for (size_t pair = 0; pair < count; pair++)
            labels[pair] =
                (struct label){string_at(reader, set, 2 * pair), string_at(reader, set, 2 * pair + 1)};
        reader->label_sets.ids[i] = profile_intern_labels(reader->profile, labels, count);
    }
}

static void read_buckets(struct reader *reader) {
    struct json_fields *fields = &reader->fields;
    struct json_column starts = column(reader, "buckets", "start_ms", JSON_ANY_LENGTH);
    size_t count = json_tree_length(starts.array);
    struct json_column widths = column(reader, "buckets", "width_ms", count);
    struct json_column coverages = column(reader, "buckets", "coverage", count);
    int64_t base_ms = reader->base_ns / MILLISECOND;
    new_map(reader, &reader->buckets, count);
    for (size_t i = 0; i < reader->buckets.count && going(reader); i++) {
        int64_t start_ms =
            base_ms + json_fields_int_at(fields, starts, i, -base_ms, LATEST_NS / MILLISECOND - base_ms - 1);
        int64_t width_ns = json_fields_int_at(fields, widths, i, 0, LATEST_NS / MILLISECOND) * MILLISECOND;
        struct bucket bucket = {width_ns ? start_ms * MILLISECOND : 0, width_ns,
                                json_fields_real_at(fields, coverages, i, 0, 1)};
        if (width_ns &&
            (width_ns % BUCKET_NS || __builtin_popcountll((uint64_t)(width_ns / BUCKET_NS)) != 1 ||
             bucket.start_ns % width_ns))
            json_fields_fail(fields, "bucket %zu has an impossible start or width", i);
        reader->buckets.ids[i] = profile_intern_bucket(reader->profile, bucket);
    }
}

struct duration_columns {
    struct json_column mins, maxes, squares, bins_used, bins, bin_counts;
    size_t next_bin;
};

static struct duration_columns find_duration_columns(struct reader *reader, size_t samples) {
    struct json_column bins = column(reader, "durations", "bin", JSON_ANY_LENGTH);
    return (struct duration_columns){
        .mins = column(reader, "durations", "min", samples),
        .maxes = column(reader, "durations", "max", samples),
        .squares = column(reader, "durations", "sum_of_squares", samples),
        .bins_used = column(reader, "durations", "bins_used", samples),
        .bins = bins,
        .bin_counts = column(reader, "durations", "bin_count", json_tree_length(bins.array))};
}

// The result points into `counts`.
static struct durations read_durations(struct reader *reader, struct duration_columns *from, size_t row,
                                       int64_t counts[DURATION_BINS]) {
    struct json_fields *fields = &reader->fields;
    struct durations durations = {.min = json_fields_int_at(fields, from->mins, row, 0, INT64_MAX)};
    durations.max = json_fields_int_at(fields, from->maxes, row, durations.min, INT64_MAX);
    durations.sum_of_squares = json_fields_real_at(fields, from->squares, row, 0, MAX_SUM_OF_SQUARES);
    size_t used = json_fields_index_at(fields, from->bins_used, row, DURATION_BINS + 1);
    int64_t bin = -1;
    for (size_t i = 0; i < used; i++, from->next_bin++) {
        bin = json_fields_int_at(fields, from->bins, from->next_bin, bin + 1, DURATION_BINS - 1);
        counts[i] =
            json_fields_int_at(fields, from->bin_counts, from->next_bin, 1, INT64_MAX - durations.count);
        if (!going(reader))
            return (struct durations){0};
        durations.bins |= 1ULL << bin;
        durations.count += counts[i];
    }
    durations.bin_counts = used > 1 ? counts : NULL;
    return durations;
}

struct metric_column {
    struct sparse_value value;          // the metric and its places
    struct json_column values, samples; // without the second, there is a value for each sample
    size_t next;
};

static size_t find_metric_columns(struct reader *reader, size_t samples,
                                  struct metric_column columns[MAX_MEASURES]) {
    const struct json_value *all = measure_heads_find(&reader->fields, reader->root, "metrics");
    size_t count = 0;
    for (size_t i = 0; going(reader) && json_tree_key(all, i); i++) {
        const char *name = json_tree_key(all, i);
        const struct json_value *object = json_tree_member(all, name);
        if (measure_heads_skip(reader->profile, MEASURE_METRIC, name, object))
            continue;
        struct metric_column *own = &columns[count++];
        *own = (struct metric_column){0};
        own->value.metric = measure_heads_read(&reader->fields, reader->profile, MEASURE_METRIC, name, object,
                                               &own->value.places);
        if (json_tree_member(object, "sample"))
            own->samples = json_fields_column(&reader->fields, object, name, "sample", JSON_ANY_LENGTH);
        own->values = json_fields_column(&reader->fields, object, name, "value",
                                         own->samples.array ? json_tree_length(own->samples.array) : samples);
        for (size_t earlier = 0; earlier + 1 < count; earlier++)
            if (own->value.metric != NO_ID && columns[earlier].value.metric == own->value.metric)
                json_fields_fail(&reader->fields, "the metric %s comes twice", name);
    }
    return count;
}

static void read_value(struct reader *reader, struct metric_column *from, size_t row, struct sample *sample) {
    if (from->samples.array && (from->next == json_tree_length(from->samples.array) ||
                                json_fields_int_at(&reader->fields, from->samples, from->next, (int64_t)row,
                                                   INT64_MAX) != (int64_t)row))
        return;
    struct sparse_value value = from->value;
    value.value = json_fields_int_at(
        &reader->fields, from->values, from->next++,
        metric_is_level(value.metric) || value.metric >= METRICS ? -INT64_MAX : 0, INT64_MAX);
    if (value.metric < DENSE_METRICS)
        sample->values[value.metric] = value.value;
    else if (value.value ||
             (value.metric != NO_ID &&
              profile_measure(reader->profile, MEASURE_METRIC, value.metric)->rule != MERGE_SUM))
        sample->sparse[sample->sparse_count++] = value;
}

static uint32_t read_subject(struct reader *reader, struct json_column subjects, size_t row, uint32_t stack) {
    uint32_t subject = subjects.array ? mapped(reader, &reader->stacks, subjects, row) : ROOT_STACK;
    while (subject && stack > subject)
        stack = profile_stack(reader->profile, stack)->parent;
    if (subject && stack != subject)
        json_fields_fail(&reader->fields, "the subject of sample %zu is no part of its stack", row);
    return subject;
}

static void read_samples(struct reader *reader) {
    struct json_column buckets = column(reader, "samples", "bucket", JSON_ANY_LENGTH);
    size_t count = json_tree_length(buckets.array);
    struct json_column stacks = column(reader, "samples", "stack", count);
    struct json_column labels = column(reader, "samples", "labels", count);
    struct json_column subjects = {0};
    if (json_tree_member(json_tree_member(reader->root, "samples"), "subject"))
        subjects = column(reader, "samples", "subject", count);
    struct duration_columns durations = find_duration_columns(reader, count);
    struct metric_column metrics[MAX_MEASURES];
    size_t metric_count = find_metric_columns(reader, count, metrics);
    for (size_t i = 0; i < count && going(reader); i++) {
        int64_t bin_counts[DURATION_BINS];
        struct sparse_value sparse[MAX_MEASURES];
        struct sample sample = {.bucket = mapped(reader, &reader->buckets, buckets, i),
                                .stack = mapped(reader, &reader->stacks, stacks, i),
                                .labels = mapped(reader, &reader->label_sets, labels, i),
                                .durations = read_durations(reader, &durations, i, bin_counts),
                                .sparse = sparse};
        sample.subject = read_subject(reader, subjects, i, sample.stack);
        for (size_t metric = 0; metric < metric_count; metric++)
            read_value(reader, &metrics[metric], i, &sample);
        if (sample.stack == ROOT_STACK)
            json_fields_fail(&reader->fields, "sample %zu has an empty stack", i);
        if (going(reader))
            check(reader, profile_add_sample(reader->profile, &sample));
    }
    for (size_t metric = 0; metric < metric_count && going(reader); metric++)
        if (metrics[metric].next != json_tree_length(metrics[metric].values.array))
            json_fields_fail(&reader->fields, "%s has a value for no sample", metrics[metric].values.table);
}

static void read_series(struct reader *reader) {
    struct json_fields *fields = &reader->fields;
    const struct json_value *all = measure_heads_find(&reader->fields, reader->root, "series");
    for (size_t at = 0; going(reader) && json_tree_key(all, at); at++) {
        const char *name = json_tree_key(all, at);
        const struct json_value *object = json_tree_member(all, name);
        if (measure_heads_skip(reader->profile, MEASURE_SERIES, name, object))
            continue;
        uint32_t series =
            measure_heads_read(&reader->fields, reader->profile, MEASURE_SERIES, name, object, NULL);
        struct json_column buckets = json_fields_column(fields, object, name, "bucket", JSON_ANY_LENGTH);
        size_t count = json_tree_length(buckets.array);
        struct json_column labels = json_fields_column(fields, object, name, "labels", count);
        struct json_column values = json_fields_column(fields, object, name, "value", count);
        struct json_column states = {0};
        if (series == SERIES_STATES)
            states = json_fields_column(fields, object, name, "state", count);
        bool is_signed = series == SERIES_FIRST_START || series == SERIES_LAST_END || series >= SERIES_KINDS;
        for (size_t i = 0; i < count && going(reader); i++) {
            struct point point = {
                series, mapped(reader, &reader->buckets, buckets, i),
                mapped(reader, &reader->label_sets, labels, i),
                states.array ? (uint32_t)json_fields_index_at(fields, states, i, STATES) : 0,
                json_fields_int_at(fields, values, i, is_signed ? -INT64_MAX : 0, INT64_MAX)};
            if (going(reader))
                check(reader, profile_add_point(reader->profile, point));
        }
    }
}

static void read_delta_id(struct reader *reader, struct delta_id *id) {
    if (!json_tree_member(reader->root, "sender"))
        return;
    const char *sender = json_fields_string(&reader->fields, reader->root, "sender");
    if (!*sender || strlen(sender) > MAX_SENDER)
        json_fields_fail(&reader->fields, "\"sender\" is not from 1 to %d bytes long", MAX_SENDER);
    else
        memcpy(id->sender, sender, strlen(sender) + 1);
    id->sequence = json_fields_int(&reader->fields, reader->root, "sequence", 1, INT64_MAX);
}

static int read_head(struct reader *reader, struct delta_id *id) {
    struct json_fields *fields = &reader->fields;
    const char *format = json_tree_string(json_tree_member(reader->root, "format"));
    if (!format || strcmp(format, PROFILE_JSON_FORMAT) != 0)
        return error_set(fields->error, -ENOMSG,
                         "not a cuflame profile: its \"format\" is not \"" PROFILE_JSON_FORMAT "\"");
    long long version = json_fields_int(fields, reader->root, "version", 1, INT64_MAX);
    if (version > PROFILE_JSON_VERSION)
        return error_set(fields->error, -ENOTSUP,
                         "schema version %lld is newer than this cuflame's %d; upgrade cuflame", version,
                         PROFILE_JSON_VERSION);
    reader->base_ns = json_fields_int(fields, reader->root, "base_s", 0, LATEST_NS / SECOND) * SECOND;
    if (id)
        read_delta_id(reader, id);
    read_sources(reader);
    return fields->result;
}

static int read_values(struct reader *reader) {
    reader->strings = list(reader, "strings");
    read_losses(reader);
    read_frames(reader);
    read_stacks(reader);
    read_label_sets(reader);
    read_buckets(reader);
    read_samples(reader);
    read_series(reader);
    return reader->fields.result;
}

static int read_text(struct profile *into, struct delta_id *id, bool values, const char *text, size_t size,
                     struct error *error) {
    static const char *const head[] = {"format", "version", "base_s", "processes", "gpus"};
    struct bytes converted = {0};
    struct json_tree tree = {0};
    struct reader reader = {.fields = {.error = error}, .profile = into, .root = &tree.root};
    int result = encoding_convert(text, size, &converted, error);
    if (result == 0)
        result = json_tree_read_until(&tree, converted.data ? converted.data : text,
                                      converted.data ? converted.size : size, head,
                                      values ? 0 : sizeof head / sizeof *head, error);
    free(converted.data);
    if (result == 0)
        result = read_head(&reader, id);
    if (result == 0 && values)
        result = read_values(&reader);
    free(reader.frames.ids);
    free(reader.stacks.ids);
    free(reader.label_sets.ids);
    free(reader.buckets.ids);
    json_tree_free(&tree);
    return result;
}

int profile_json_read(struct profile *into, const char *text, size_t size, struct error *error) {
    return read_text(into, NULL, true, text, size, error);
}

int profile_json_read_sources(struct profile *into, const char *text, size_t size, struct error *error) {
    return read_text(into, NULL, false, text, size, error);
}

int profile_json_read_delta(struct profile *into, struct delta_id *id, const char *text, size_t size,
                            struct error *error) {
    return read_text(into, id, true, text, size, error);
}
