#include "base/clock.h"
#include "base/release.h"
#include "base/string_table.h"
#include "exporters/profile_json/heartbeat_json.h"
#include "exporters/profile_json/profile_json.h"
#include "stackmerge/model/profile.h"

#include <errno.h>
#include <stdlib.h>

struct writer {
    struct json_writer json;
    const struct profile *profile;
    struct profile_sizes sizes;
    int64_t base_ns;
    struct string_table strings;
    // For each id in the profile, its number in the file plus 1, or 0 if it is not in use.
    uint32_t *frames, *stacks, *label_sets;
};

static void open_table(struct writer *writer, const char *key) {
    json_writer_open(&writer->json, key, '{');
}

static void close_table(struct writer *writer) {
    json_writer_close(&writer->json, '}');
}

static void open_list(struct writer *writer, const char *key) {
    json_writer_open(&writer->json, key, '[');
}

static void close_list(struct writer *writer) {
    json_writer_close(&writer->json, ']');
}

static void append(struct writer *writer, int64_t value) {
    json_writer_int(&writer->json, NULL, value);
}

static void append_string(struct writer *writer, const char *text) {
    uint32_t id = string_table_intern(&writer->strings, text);
    writer->json.failed = writer->json.failed || id == NO_ID;
    append(writer, id);
}

static void mark_used(struct writer *writer) {
    for (uint32_t id = 0; id < writer->sizes.samples; id++) {
        const struct sample *sample = profile_sample(writer->profile, id);
        writer->stacks[sample->stack] = writer->label_sets[sample->labels] = true;
    }
    for (uint32_t id = 0; id < writer->sizes.points; id++)
        writer->label_sets[profile_point(writer->profile, id)->labels] = true;
    for (uint32_t id = writer->sizes.stacks - 1; id > ROOT_STACK; id--) {
        const struct stack *stack = profile_stack(writer->profile, id);
        if (writer->stacks[id])
            writer->stacks[stack->parent] = writer->frames[stack->frame] = true;
    }
}

static int64_t find_base(const struct profile *profile, struct profile_sizes sizes) {
    int64_t earliest = INT64_MAX;
    for (uint32_t id = 0; id < sizes.processes; id++)
        if (profile_process(profile, id)->start_ns < earliest)
            earliest = profile_process(profile, id)->start_ns;
    for (uint32_t id = TIMELESS + 1; id < sizes.buckets; id++)
        if (profile_bucket(profile, id)->start_ns < earliest)
            earliest = profile_bucket(profile, id)->start_ns;
    return earliest == INT64_MAX ? 0 : earliest - earliest % SECOND;
}

static void number_used(uint32_t *marks, uint32_t count) {
    for (uint32_t id = 0, number = 0; id < count; id++)
        if (marks[id])
            marks[id] = ++number;
}

static void write_sources(struct writer *writer, bool with_stacks) {
    struct json_writer *json = &writer->json;
    open_list(writer, "processes");
    for (uint32_t id = 0; id < writer->sizes.processes; id++) {
        const struct process *process = profile_process(writer->profile, id);
        open_table(writer, NULL);
        json_writer_string(json, "id", process->id);
        json_writer_string(json, "run", process->run);
        json_writer_string(json, "host", process->host);
        json_writer_string(json, "command", process->command);
        json_writer_int(json, "pid", process->pid);
        json_writer_int(json, "start_ns", process->start_ns - writer->base_ns);
        json_writer_int(json, "end_ns", process->end_ns - writer->base_ns);
        json_writer_int(json, "recorded_ns", process->recorded_ns);
        json_writer_bool(json, "complete", process->complete);
        if (process->ending && (process->ending != ENDING_DONE || !process->complete))
            json_writer_string(json, "ending", ending_names[process->ending]);
        if (*process->hooks)
            json_writer_string(json, "hooks", process->hooks);
        if (*process->sources)
            json_writer_string(json, "sources", process->sources);
        if (with_stacks)
            heartbeat_json_write(json, process, writer->base_ns);
        close_table(writer);
    }
    close_list(writer);
    open_list(writer, "gpus");
    for (uint32_t id = 0; id < writer->sizes.gpus; id++) {
        open_table(writer, NULL);
        json_writer_string(json, "uuid", profile_gpu(writer->profile, id)->uuid);
        json_writer_string(json, "name", profile_gpu(writer->profile, id)->name);
        struct gpu_specs specs = profile_gpu(writer->profile, id)->specs;
        if (specs.capability) {
            json_writer_int(json, "capability", specs.capability);
            json_writer_int(json, "multiprocessors", specs.multiprocessors);
            json_writer_int(json, "clock_khz", specs.clock_khz);
            json_writer_int(json, "bandwidth", specs.bandwidth);
        }
        if (specs.memory)
            json_writer_int(json, "memory", specs.memory);
        close_table(writer);
    }
    close_list(writer);
    profile_json_write_losses(json, writer->profile);
}

void profile_json_write_losses(struct json_writer *json, const struct profile *profile) {
    json_writer_open(json, "losses", '{');
    for (uint32_t loss = 0; loss < profile_sizes(profile).measures[MEASURE_LOSS]; loss++)
        json_writer_int(json, profile_measure(profile, MEASURE_LOSS, loss)->name,
                        profile_loss(profile, loss));
    json_writer_close(json, '}');
}

static void write_frames(struct writer *writer) {
    enum { KIND, NAME, FILE_NAME, LINE, LIBRARY, COLUMNS };
    static const char *const keys[COLUMNS] = {"kind", "name", "file", "line", "library"};
    bool has_libraries = false;
    for (uint32_t id = 0; id < writer->sizes.frames; id++)
        has_libraries = has_libraries || (writer->frames[id] && profile_frame(writer->profile, id)->library);
    open_table(writer, "frames");
    for (int column = 0; column < LIBRARY + has_libraries; column++) {
        open_list(writer, keys[column]);
        for (uint32_t id = 0; id < writer->sizes.frames; id++) {
            const struct frame *frame = profile_frame(writer->profile, id);
            const char *texts[] = {frame_kind_names[frame->kind], frame->name, frame->file,
                                   [LIBRARY] = frame->library ? frame->library : ""};
            if (writer->frames[id] && column == LINE)
                append(writer, frame->line);
            else if (writer->frames[id])
                append_string(writer, texts[column]);
        }
        close_list(writer);
    }
    close_table(writer);
}

static void write_stacks(struct writer *writer) {
    enum { PARENT, FRAME, COLUMNS };
    static const char *const keys[COLUMNS] = {"parent", "frame"};
    open_table(writer, "stacks");
    for (int column = 0; column < COLUMNS; column++) {
        open_list(writer, keys[column]);
        for (uint32_t id = ROOT_STACK + 1; id < writer->sizes.stacks; id++) {
            const struct stack *stack = profile_stack(writer->profile, id);
            if (writer->stacks[id])
                append(writer,
                       (column == PARENT ? writer->stacks[stack->parent] : writer->frames[stack->frame]) - 1);
        }
        close_list(writer);
    }
    close_table(writer);
}

static void write_label_sets(struct writer *writer) {
    open_list(writer, "label_sets");
    for (uint32_t id = 0; id < writer->sizes.label_sets; id++) {
        if (!writer->label_sets[id])
            continue;
        struct label labels[MAX_LABELS];
        size_t count = profile_labels(writer->profile, id, labels);
        open_list(writer, NULL);
        for (size_t i = 0; i < count; i++) {
            append_string(writer, labels[i].key);
            append_string(writer, labels[i].value);
        }
        close_list(writer);
    }
    close_list(writer);
}

static void write_buckets(struct writer *writer) {
    enum { START, WIDTH, COVERAGE, COLUMNS };
    static const char *const keys[COLUMNS] = {"start_ms", "width_ms", "coverage"};
    open_table(writer, "buckets");
    for (int column = 0; column < COLUMNS; column++) {
        open_list(writer, keys[column]);
        for (uint32_t id = 0; id < writer->sizes.buckets; id++) {
            const struct bucket *bucket = profile_bucket(writer->profile, id);
            int64_t times[] = {id == TIMELESS ? 0 : bucket->start_ns - writer->base_ns, bucket->width_ns};
            if (column == COVERAGE)
                json_writer_real(&writer->json, NULL, bucket->coverage);
            else
                append(writer, times[column] / MILLISECOND);
        }
        close_list(writer);
    }
    close_table(writer);
}

static void write_durations(struct writer *writer) {
    enum { MIN, MAX, BINS_USED, SQUARES, BIN, BIN_COUNT, COLUMNS };
    static const char *const keys[COLUMNS] = {"min", "max",      "bins_used", "sum_of_squares",
                                              "bin", "bin_count"};
    open_table(writer, "durations");
    for (int column = 0; column < COLUMNS; column++) {
        open_list(writer, keys[column]);
        for (uint32_t id = 0; id < writer->sizes.samples; id++) {
            const struct durations *durations = &profile_sample(writer->profile, id)->durations;
            int64_t values[] = {durations->min, durations->max, __builtin_popcountll(durations->bins)};
            if (column < SQUARES)
                append(writer, values[column]);
            else if (column == SQUARES)
                json_writer_real(&writer->json, NULL, durations->sum_of_squares);
            for (uint64_t rest = column >= BIN ? durations->bins : 0; rest; rest &= rest - 1) {
                int bin = __builtin_ctzll(rest);
                append(writer, column == BIN ? bin : durations_in_bin(durations, bin));
            }
        }
        close_list(writer);
    }
    close_table(writer);
}

static void write_samples(struct writer *writer) {
    static const char *const keys[] = {"bucket", "stack", "labels", "subject"};
    bool needs_subjects = false;
    for (uint32_t id = 0; id < writer->sizes.samples && !needs_subjects; id++)
        needs_subjects = profile_sample(writer->profile, id)->subject !=
                         profile_infer_subject(writer->profile, profile_sample(writer->profile, id));
    open_table(writer, "samples");
    for (size_t column = 0; column < sizeof keys / sizeof *keys - !needs_subjects; column++) {
        open_list(writer, keys[column]);
        for (uint32_t id = 0; id < writer->sizes.samples; id++) {
            const struct sample *sample = profile_sample(writer->profile, id);
            uint32_t values[] = {sample->bucket, writer->stacks[sample->stack] - 1,
                                 writer->label_sets[sample->labels] - 1, writer->stacks[sample->subject] - 1};
            append(writer, values[column]);
        }
        close_list(writer);
    }
    close_table(writer);
}

// Only in a sum does 0 stand for no value. Any other metric names its samples.
static void write_metric(struct writer *writer, uint32_t metric) {
    const struct measure *measure = profile_measure(writer->profile, MEASURE_METRIC, metric);
    bool is_sum = measure->rule == MERGE_SUM;
    open_table(writer, measure->name);
    json_writer_string(&writer->json, "unit", measure_unit(measure, (char[MAX_MEASURE_NAME + 16]){""}));
    if (!is_sum)
        json_writer_string(&writer->json, "merge", merge_rule_names[measure->rule]);
    for (int is_value = is_sum; is_value <= true; is_value++) {
        open_list(writer, is_value ? "value" : "sample");
        for (uint32_t id = 0; id < writer->sizes.samples; id++) {
            const struct sample *sample = profile_sample(writer->profile, id);
            const struct sparse_value *found = sample_find_value(sample, metric);
            if (found)
                append(writer, is_value ? found->value : id);
            else if (is_sum)
                append(writer, metric < DENSE_METRICS ? sample->values[metric] : 0);
        }
        close_list(writer);
    }
    close_table(writer);
}

static void write_series(struct writer *writer, uint32_t series) {
    const struct measure *measure = profile_measure(writer->profile, MEASURE_SERIES, series);
    static const char *const keys[] = {"bucket", "labels", "value", "state"};
    open_table(writer, measure->name);
    json_writer_string(&writer->json, "unit", measure->unit);
    json_writer_string(&writer->json, "merge", merge_rule_names[measure->rule]);
    for (size_t column = 0; column < sizeof keys / sizeof *keys - (series != SERIES_STATES); column++) {
        open_list(writer, keys[column]);
        for (uint32_t id = 0; id < writer->sizes.points; id++) {
            const struct point *point = profile_point(writer->profile, id);
            int64_t values[] = {point->bucket, writer->label_sets[point->labels] - 1, point->value,
                                point->state};
            if (point->series == series)
                append(writer, values[column]);
        }
        close_list(writer);
    }
    close_table(writer);
}

static void write_document(struct writer *writer, const struct delta_id *delta, bool with_stacks) {
    struct json_writer *json = &writer->json;
    open_table(writer, NULL);
    json_writer_string(json, "format", PROFILE_JSON_FORMAT);
    json_writer_int(json, "version", PROFILE_JSON_VERSION);
    json_writer_int(json, "base_s", writer->base_ns / SECOND);
    if (delta) {
        json_writer_string(json, "sender", delta->sender);
        json_writer_int(json, "sequence", delta->sequence);
    }
    write_sources(writer, with_stacks);
    if (with_stacks) {
        write_frames(writer);
        write_stacks(writer);
    }
    write_label_sets(writer);
    write_buckets(writer);
    write_samples(writer);
    open_table(writer, "metrics");
    for (uint32_t metric = 0; metric < writer->sizes.measures[MEASURE_METRIC]; metric++)
        if (profile_has_metric(writer->profile, metric))
            write_metric(writer, metric);
    close_table(writer);
    write_durations(writer);
    open_table(writer, "series");
    for (uint32_t series = 0; series < writer->sizes.measures[MEASURE_SERIES]; series++)
        write_series(writer, series);
    close_table(writer);
    open_list(writer, "strings");
    for (uint32_t id = 0; id < writer->strings.table.count; id++)
        json_writer_string(json, NULL, string_table_text(&writer->strings, id));
    close_list(writer);
    close_table(writer);
}

static int write_profile(FILE *out, const struct profile *profile, const struct delta_id *delta,
                         bool with_stacks) {
    struct writer writer = {.json = {.out = out}, .profile = profile, .sizes = profile_sizes(profile)};
    writer.frames =
        calloc((size_t)writer.sizes.frames + writer.sizes.stacks + writer.sizes.label_sets, sizeof(uint32_t));
    if (!writer.frames)
        return -ENOMEM;
    writer.stacks = writer.frames + writer.sizes.frames;
    writer.label_sets = writer.stacks + writer.sizes.stacks;
    writer.base_ns = find_base(profile, writer.sizes);
    string_table_init(&writer.strings, SIZE_MAX);
    mark_used(&writer);
    writer.stacks[ROOT_STACK] = true;
    number_used(writer.frames, writer.sizes.frames);
    number_used(writer.stacks, writer.sizes.stacks);
    number_used(writer.label_sets, writer.sizes.label_sets);
    write_document(&writer, delta, with_stacks);
    string_table_clear(&writer.strings);
    release(writer.frames);
    return json_writer_finish(&writer.json);
}

int profile_json_write(FILE *out, const struct profile *profile) {
    return write_profile(out, profile, NULL, true);
}

int profile_json_write_delta(FILE *out, const struct profile *profile, const struct delta_id *id) {
    return write_profile(out, profile, id, true);
}

int profile_json_write_values(FILE *out, const struct profile *profile) {
    return write_profile(out, profile, NULL, false);
}
