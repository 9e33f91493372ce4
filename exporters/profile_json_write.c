#include "clock.h"
#include "json_builder.h"
#include "profile_json.h"
#include "string_table.h"

#include <errno.h>
#include <stdlib.h>

struct writer {
    struct json_builder json;
    const struct profile *profile;
    struct profile_sizes sizes;
    json_t *root;
    int64_t base_ns;
    struct string_table strings;
    // For each id in the profile, its number in the file; before numbering, whether it is in use.
    uint32_t *frames, *stacks, *label_sets;
};

static json_t *new_object(struct writer *writer, json_t *parent, const char *key) {
    return json_builder_set(&writer->json, parent, key, json_object());
}

static json_t *new_array(struct writer *writer, json_t *parent, const char *key) {
    return json_builder_set(&writer->json, parent, key, json_array());
}

static void append(struct writer *writer, json_t *column, int64_t value) {
    json_builder_append_int(&writer->json, column, value);
}

static void append_string(struct writer *writer, json_t *column, const char *text) {
    uint32_t id = string_table_intern(&writer->strings, text);
    writer->json.failed = writer->json.failed || id == NO_ID;
    append(writer, column, id);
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

static void write_sources(struct writer *writer) {
    json_t *processes = new_array(writer, writer->root, "processes");
    for (uint32_t id = 0; id < writer->sizes.processes; id++) {
        const struct process *process = profile_process(writer->profile, id);
        json_builder_append(&writer->json, processes,
                            json_pack("{ss ss ss ss sI sI sI sI sb}", "id", process->id, "run", process->run,
                                      "host", process->host, "command", process->command, "pid",
                                      (json_int_t)process->pid, "start_ns",
                                      (json_int_t)(process->start_ns - writer->base_ns), "end_ns",
                                      (json_int_t)(process->end_ns - writer->base_ns), "recorded_ns",
                                      (json_int_t)process->recorded_ns, "complete", process->complete));
    }
    json_t *gpus = new_array(writer, writer->root, "gpus");
    for (uint32_t id = 0; id < writer->sizes.gpus; id++) {
        const struct gpu *gpu = profile_gpu(writer->profile, id);
        json_builder_append(&writer->json, gpus, json_pack("{ss ss}", "uuid", gpu->uuid, "name", gpu->name));
    }
}

static void write_frames(struct writer *writer) {
    json_t *frames = new_object(writer, writer->root, "frames");
    json_t *kinds = new_array(writer, frames, "kind");
    json_t *names = new_array(writer, frames, "name");
    json_t *files = new_array(writer, frames, "file");
    json_t *lines = new_array(writer, frames, "line");
    for (uint32_t id = 0, number = 0; id < writer->sizes.frames; id++) {
        if (!writer->frames[id])
            continue;
        writer->frames[id] = number++;
        const struct frame *frame = profile_frame(writer->profile, id);
        append_string(writer, kinds, frame_kind_names[frame->kind]);
        append_string(writer, names, frame->name);
        append_string(writer, files, frame->file);
        append(writer, lines, frame->line);
    }
}

static void write_stacks(struct writer *writer) {
    json_t *stacks = new_object(writer, writer->root, "stacks");
    json_t *parents = new_array(writer, stacks, "parent");
    json_t *frames = new_array(writer, stacks, "frame");
    writer->stacks[ROOT_STACK] = 0;
    for (uint32_t id = ROOT_STACK + 1, number = 0; id < writer->sizes.stacks; id++) {
        if (!writer->stacks[id])
            continue;
        writer->stacks[id] = ++number;
        const struct stack *stack = profile_stack(writer->profile, id);
        append(writer, parents, writer->stacks[stack->parent]);
        append(writer, frames, writer->frames[stack->frame]);
    }
}

static void write_label_sets(struct writer *writer) {
    json_t *sets = new_array(writer, writer->root, "label_sets");
    for (uint32_t id = 0, number = 0; id < writer->sizes.label_sets; id++) {
        if (!writer->label_sets[id])
            continue;
        writer->label_sets[id] = number++;
        json_t *set = json_builder_append(&writer->json, sets, json_array());
        struct label labels[MAX_LABELS];
        size_t count = profile_labels(writer->profile, id, labels);
        for (size_t i = 0; i < count; i++) {
            append_string(writer, set, labels[i].key);
            append_string(writer, set, labels[i].value);
        }
    }
}

static void write_buckets(struct writer *writer) {
    json_t *buckets = new_object(writer, writer->root, "buckets");
    json_t *starts = new_array(writer, buckets, "start_ms");
    json_t *widths = new_array(writer, buckets, "width_ms");
    json_t *coverages = new_array(writer, buckets, "coverage");
    for (uint32_t id = 0; id < writer->sizes.buckets; id++) {
        const struct bucket *bucket = profile_bucket(writer->profile, id);
        append(writer, starts, id == TIMELESS ? 0 : (bucket->start_ns - writer->base_ns) / MILLISECOND);
        append(writer, widths, bucket->width_ns / MILLISECOND);
        json_builder_append(&writer->json, coverages, json_real(bucket->coverage));
    }
}

static void write_durations(struct writer *writer) {
    json_t *durations = new_object(writer, writer->root, "durations");
    json_t *mins = new_array(writer, durations, "min");
    json_t *maxes = new_array(writer, durations, "max");
    json_t *squares = new_array(writer, durations, "sum_of_squares");
    json_t *bins_used = new_array(writer, durations, "bins_used");
    json_t *bins = new_array(writer, durations, "bin");
    json_t *bin_counts = new_array(writer, durations, "bin_count");
    for (uint32_t id = 0; id < writer->sizes.samples; id++) {
        const struct durations *of_sample = &profile_sample(writer->profile, id)->durations;
        append(writer, mins, of_sample->min);
        append(writer, maxes, of_sample->max);
        json_builder_append(&writer->json, squares, json_real(of_sample->sum_of_squares));
        append(writer, bins_used, __builtin_popcountll(of_sample->bins));
        for (uint64_t rest = of_sample->bins; rest; rest &= rest - 1) {
            append(writer, bins, __builtin_ctzll(rest));
            append(writer, bin_counts, durations_in_bin(of_sample, __builtin_ctzll(rest)));
        }
    }
}

static void write_samples(struct writer *writer) {
    json_t *samples = new_object(writer, writer->root, "samples");
    json_t *buckets = new_array(writer, samples, "bucket");
    json_t *stacks = new_array(writer, samples, "stack");
    json_t *labels = new_array(writer, samples, "labels");
    for (uint32_t id = 0; id < writer->sizes.samples; id++) {
        const struct sample *sample = profile_sample(writer->profile, id);
        append(writer, buckets, sample->bucket);
        append(writer, stacks, writer->stacks[sample->stack]);
        append(writer, labels, writer->label_sets[sample->labels]);
    }
    json_t *metrics = new_object(writer, writer->root, "metrics");
    for (enum metric metric = 0; metric < METRICS; metric++) {
        if (!profile_has_metric(writer->profile, metric))
            continue;
        json_t *object = json_builder_set(&writer->json, metrics, metric_infos[metric].name,
                                          json_pack("{ss}", "unit", metric_infos[metric].unit));
        json_t *values = new_array(writer, object, "value");
        for (uint32_t id = 0; id < writer->sizes.samples; id++)
            append(writer, values, profile_sample(writer->profile, id)->values[metric]);
    }
}

static void write_series(struct writer *writer) {
    json_t *all = new_object(writer, writer->root, "series");
    for (enum series_kind series = 0; series < SERIES_KINDS; series++) {
        const struct series_info *info = &series_infos[series];
        json_t *object =
            json_builder_set(&writer->json, all, info->name,
                             json_pack("{ss ss}", "unit", info->unit, "merge", merge_rule_names[info->rule]));
        json_t *buckets = new_array(writer, object, "bucket");
        json_t *labels = new_array(writer, object, "labels");
        json_t *values = new_array(writer, object, "value");
        for (uint32_t id = 0; id < writer->sizes.points; id++) {
            const struct point *point = profile_point(writer->profile, id);
            if (point->series != series)
                continue;
            append(writer, buckets, point->bucket);
            append(writer, labels, writer->label_sets[point->labels]);
            append(writer, values, point->value);
        }
    }
}

int profile_json_write_delta(FILE *out, const struct profile *profile, const struct delta_id *delta) {
    struct writer writer = {.profile = profile, .sizes = profile_sizes(profile)};
    writer.frames =
        calloc((size_t)writer.sizes.frames + writer.sizes.stacks + writer.sizes.label_sets, sizeof(uint32_t));
    if (!writer.frames)
        return -ENOMEM;
    writer.stacks = writer.frames + writer.sizes.frames;
    writer.label_sets = writer.stacks + writer.sizes.stacks;
    writer.base_ns = find_base(profile, writer.sizes);
    string_table_init(&writer.strings, SIZE_MAX);
    mark_used(&writer);

    writer.root = json_pack("{ss si sI}", "format", PROFILE_JSON_FORMAT, "version", PROFILE_JSON_VERSION,
                            "base_s", (json_int_t)(writer.base_ns / SECOND));
    if (delta) {
        json_builder_set(&writer.json, writer.root, "sender", json_string(delta->sender));
        json_builder_set(&writer.json, writer.root, "sequence", json_integer(delta->sequence));
    }
    write_sources(&writer);
    json_builder_set_losses(&writer.json, writer.root, profile);
    json_t *strings = new_array(&writer, writer.root, "strings");
    write_frames(&writer);
    write_stacks(&writer);
    write_label_sets(&writer);
    write_buckets(&writer);
    write_samples(&writer);
    write_durations(&writer);
    write_series(&writer);
    for (uint32_t id = 0; id < writer.strings.table.count; id++)
        json_builder_append(&writer.json, strings, json_string(string_table_text(&writer.strings, id)));

    string_table_clear(&writer.strings);
    free(writer.frames);
    return json_builder_finish(&writer.json, writer.root, out, JSON_COMPACT);
}

int profile_json_write(FILE *out, const struct profile *profile) {
    return profile_json_write_delta(out, profile, NULL);
}
