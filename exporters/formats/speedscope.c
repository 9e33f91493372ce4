#include "exporters/formats/speedscope.h"

#include "base/json/writer.h"
#include "exporters/report/estimate.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/folded_counts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct writer {
    struct json_writer json;
    struct call_tree *tree;
    struct estimate_notice notice;
};

// Totals that are one profile.
struct run {
    const struct call_total *first, *end;
};

static void write_frames(struct writer *writer) {
    struct json_writer *json = &writer->json;
    json_writer_open(json, "shared", '{');
    json_writer_open(json, "frames", '[');
    for (uint32_t id = 0; id < writer->tree->frames.count; id++) {
        const struct call_frame *shown = call_tree_frame(writer->tree, id);
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", shown->name);
        if (*shown->frame->file)
            json_writer_string(json, "file", shown->frame->file);
        if (shown->frame->line)
            json_writer_int(json, "line", shown->frame->line);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    json_writer_close(json, '}');
}

static void write_stack(struct writer *writer, uint32_t node) {
    const uint32_t *frames;
    size_t depth = call_tree_path(writer->tree, node, &frames);
    json_writer_open(&writer->json, NULL, '[');
    for (size_t i = 0; i < depth; i++)
        json_writer_int(&writer->json, NULL, frames[i]);
    json_writer_close(&writer->json, ']');
}

// The format has no other place for a notice.
static void write_name(struct writer *writer, const char *name, enum metric metric) {
    char *marked = NULL;
    bool is_marked = name && *writer->notice.text && coverage_affects(metric);
    if (is_marked && asprintf(&marked, "%s - %s", name, writer->notice.text) < 0)
        marked = NULL;
    json_writer_string(&writer->json, "name", is_marked ? marked : name);
    free(marked);
}

static void write_value(struct writer *writer, const char *key, enum metric metric, int64_t value) {
    json_writer_key(&writer->json, key);
    (void)fputs(decimal_write(folded_counts_number(writer->tree->profile, metric, value)).text,
                writer->json.out);
}

static void write_profile(struct writer *writer, const char *name, enum metric metric, struct run run) {
    struct json_writer *json = &writer->json;
    const char *unit = metric_infos[metric].unit;
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "type", "sampled");
    write_name(writer, name, metric);
    json_writer_string(json, "unit",
                       strcmp(unit, "ns") == 0      ? "nanoseconds"
                       : strcmp(unit, "bytes") == 0 ? unit
                                                    : "none");
    json_writer_open(json, "samples", '[');
    for (const struct call_total *total = run.first; total < run.end; total++)
        if (total->values[metric] > 0)
            write_stack(writer, total->node);
    json_writer_close(json, ']');
    int64_t sum = 0;
    json_writer_open(json, "weights", '[');
    for (const struct call_total *total = run.first; total < run.end; total++) {
        if (total->values[metric] > 0) {
            write_value(writer, NULL, metric, total->values[metric]);
            sum += total->values[metric];
        }
    }
    json_writer_close(json, ']');
    json_writer_int(json, "startValue", 0);
    write_value(writer, "endValue", metric, sum);
    json_writer_close(json, '}');
}

// speedscope opens on its time order, which joins only neighbours. So stacks that begin alike must be such.
static int by_group_then_stack(const void *left, const void *right, void *tree) {
    const struct call_total *a = left;
    const struct call_total *b = right;
    if (a->group != b->group)
        return a->group && b->group ? strverscmp(a->group, b->group) : a->group ? -1 : 1;
    return call_tree_compare(tree, a->node, b->node);
}

static void write_profiles(struct writer *writer, const struct reading *reading, struct run all) {
    if (!reading->group_key || all.first == all.end) {
        write_profile(writer, metric_infos[reading->metric].name, reading->metric, all);
        for (enum metric metric = 0; metric < METRICS; metric++)
            if (metric != reading->metric && metric_is_drawn(metric) &&
                profile_has_metric(writer->tree->profile, metric))
                write_profile(writer, metric_infos[metric].name, metric, all);
        return;
    }
    for (struct run run = {all.first, all.first}; run.first < all.end; run.first = run.end) {
        while (run.end < all.end && run.end->group == run.first->group)
            run.end++;
        char *name = call_tree_group_name(reading->group_key, run.first->group);
        write_profile(writer, name, reading->metric, run);
        free(name);
    }
}

int speedscope_write(FILE *out, const struct profile *profile, const struct reading *reading) {
    struct writer writer = {{.out = out},
                            call_tree_new(profile, reading->frames),
                            estimate_describe(profile_coverage(profile), NULL)};
    struct table totals = {0};
    int result = writer.tree ? call_tree_total(writer.tree, &totals, reading->group_key, false) : -ENOMEM;
    if (result == 0) {
        struct call_total none;
        struct call_total *first = totals.count ? table_row(&totals, 0) : &none;
        qsort_r(first, totals.count, sizeof *first, by_group_then_stack, writer.tree);
        json_writer_open(&writer.json, NULL, '{');
        json_writer_string(&writer.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
        json_writer_string(&writer.json, "exporter", "cuflame@" CUFLAME_VERSION);
        json_writer_string(&writer.json, "name",
                           profile_sizes(profile).processes ? profile_process(profile, 0)->command
                                                            : "cuflame");
        write_frames(&writer);
        json_writer_open(&writer.json, "profiles", '[');
        write_profiles(&writer, reading, (struct run){first, first + totals.count});
        json_writer_close(&writer.json, ']');
        json_writer_close(&writer.json, '}');
        result = json_writer_finish(&writer.json);
    }
    table_clear(&totals);
    call_tree_free(writer.tree);
    return result;
}
