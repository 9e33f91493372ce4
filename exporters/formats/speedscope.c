#include "exporters/formats/speedscope.h"

#include "base/json/writer.h"
#include "exporters/report/estimate.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/profile.h"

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
    const struct table *totals;
    uint32_t first, end;
};

static const struct call_total *total_at(struct run run, uint32_t row) {
    return table_row(run.totals, row);
}

static void write_frames(struct writer *writer) {
    struct json_writer *json = &writer->json;
    json_writer_open(json, "shared", '{');
    json_writer_open(json, "frames", '[');
    for (uint32_t id = 0; id < writer->tree->frames.count; id++) {
        const struct call_frame *shown = call_tree_frame(writer->tree, id);
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", shown->name);
        if (*call_frame_file(shown))
            json_writer_string(json, "file", call_frame_file(shown));
        if (call_frame_line(shown))
            json_writer_int(json, "line", call_frame_line(shown));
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
    (void)fputs(decimal_write(profile_figure(writer->tree->profile, metric, value)).text, writer->json.out);
}

static void write_profile(struct writer *writer, const char *name, enum metric metric, struct run run) {
    struct json_writer *json = &writer->json;
    const char *unit = profile_measure(writer->tree->profile, MEASURE_METRIC, metric)->unit;
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "type", "sampled");
    write_name(writer, name, metric);
    json_writer_string(json, "unit",
                       strcmp(unit, "ns") == 0      ? "nanoseconds"
                       : strcmp(unit, "bytes") == 0 ? unit
                                                    : "none");
    json_writer_open(json, "samples", '[');
    for (uint32_t row = run.first; row < run.end; row++)
        if (total_at(run, row)->values[metric] > 0)
            write_stack(writer, total_at(run, row)->node);
    json_writer_close(json, ']');
    int64_t sum = 0;
    json_writer_open(json, "weights", '[');
    for (uint32_t row = run.first; row < run.end; row++) {
        if (total_at(run, row)->values[metric] > 0) {
            write_value(writer, NULL, metric, total_at(run, row)->values[metric]);
            sum += total_at(run, row)->values[metric];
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
    const struct profile *profile = writer->tree->profile;
    if (!reading->group_key || all.first == all.end) {
        write_profile(writer, profile_measure(profile, MEASURE_METRIC, reading->metric)->name,
                      reading->metric, all);
        for (uint32_t metric = 0; metric < profile_sizes(profile).measures[MEASURE_METRIC]; metric++)
            if (metric != reading->metric && profile_can_draw(profile, metric))
                write_profile(writer, profile_measure(profile, MEASURE_METRIC, metric)->name, metric, all);
        return;
    }
    for (struct run run = {all.totals, 0, 0}; run.first < all.end; run.first = run.end) {
        while (run.end < all.end && total_at(run, run.end)->group == total_at(run, run.first)->group)
            run.end++;
        char *name = call_tree_group_name(reading->group_key, total_at(run, run.first)->group);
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
        if (totals.count)
            qsort_r(table_row(&totals, 0), totals.count, totals.row_size, by_group_then_stack, writer.tree);
        json_writer_open(&writer.json, NULL, '{');
        json_writer_string(&writer.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
        json_writer_string(&writer.json, "exporter", "cuflame@" CUFLAME_VERSION);
        json_writer_string(&writer.json, "name",
                           profile_sizes(profile).processes ? profile_process(profile, 0)->command
                                                            : "cuflame");
        write_frames(&writer);
        json_writer_open(&writer.json, "profiles", '[');
        write_profiles(&writer, reading, (struct run){&totals, 0, totals.count});
        json_writer_close(&writer.json, ']');
        json_writer_close(&writer.json, '}');
        result = json_writer_finish(&writer.json);
    }
    table_clear(&totals);
    call_tree_free(writer.tree);
    return result;
}
