#include "exporters/page/page_data.h"

#include "base/clock.h"
#include "base/json/writer.h"
#include "base/memory_stream.h"
#include "base/prefix.h"
#include "base/utf8.h"
#include "exporters/page/page_rows.h"
#include "exporters/profile_json/profile_json.h"
#include "exporters/report/estimate.h"
#include "exporters/report/losses.h"
#include "stackmerge/timeline/exposure.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// What a box is coloured by. Folded text has only names, but those that cuflame wrote still tell.
static const char *colour_of(const struct call_frame *shown) {
    static const char *const names[FRAME_KINDS] = {
        [FRAME_MARKER] = "marker", [FRAME_PYTHON] = "library", [FRAME_NATIVE] = "native",
        [FRAME_CALL] = "call",     [FRAME_KERNEL] = "kernel",  [FRAME_COPY] = "copy",
        [FRAME_MEMSET] = "copy",   [FRAME_TEXT] = "text",      [FRAME_RANGE] = "range",
        [FRAME_IDLE] = "idle",     [FRAME_AFTER] = "idle",     [FRAME_AFTER_WAIT] = "idle",
        [FRAME_MODULE] = "module", [FRAME_JULIA] = "library"};
    if (shown->kind == FRAME_TEXT && starts_with(shown->name, GPU_PREFIX))
        return starts_with(shown->name, GPU_PREFIX "memcpy ") || strcmp(shown->name, GPU_PREFIX "memset") == 0
                   ? "copy"
                   : "kernel";
    return shown->file && shown->is_users ? "user" : names[shown->kind];
}

static void write_frames(struct json_writer *json, const struct call_tree *tree, struct source_text *source) {
    enum { NAME, FULL_NAME, FILE_NAME, COLOUR, SOURCE, LINE, VARIANTS, RANK, COLUMNS };
    static const char *const keys[COLUMNS] = {"name",   "full_name", "file",     "colour",
                                              "source", "line",      "variants", "rank"};
    json_writer_open(json, "frames", '{');
    for (int column = 0; column < COLUMNS; column++) {
        json_writer_open(json, keys[column], '[');
        for (uint32_t id = 0; id < tree->frames.count; id++) {
            const struct call_frame *shown = call_tree_frame(tree, id);
            const char *full_name = strcmp(shown->name, shown->frame->name) != 0 ? shown->frame->name : "";
            const char *text = column == SOURCE ? source_text_of(source, shown->frame) : NULL;
            const char *texts[] = {shown->name, full_name, call_frame_file(shown),
                                   column == COLOUR ? colour_of(shown) : NULL, text ? text : ""};
            const uint32_t numbers[] = {call_frame_line(shown), shown->variants, shown->rank};
            if (column < LINE)
                json_writer_string(json, NULL, texts[column]);
            else
                json_writer_int(json, NULL, numbers[column - LINE]);
        }
        json_writer_close(json, ']');
    }
    json_writer_close(json, '}');
}

static void write_view(struct json_writer *json, const char *key, const struct profile *profile,
                       enum view_kind frames, struct source_text *source) {
    struct call_tree *tree = call_tree_new(profile, frames);
    json->failed = json->failed || !tree;
    if (!tree)
        return;
    json_writer_open(json, key, '{');
    json_writer_string(json, "name", view_kind_names[frames]);
    write_frames(json, tree, source);
    for (int is_frame = false; is_frame <= true; is_frame++) {
        json_writer_open(json, is_frame ? "node_frame" : "node_parent_distance", '[');
        for (uint32_t id = 0; id < tree->nodes.count; id++) {
            const struct call_node *node = table_row(&tree->nodes, id);
            json_writer_int(json, NULL, !id ? 0 : is_frame ? node->frame : id - node->parent);
        }
        json_writer_close(json, ']');
    }
    json_writer_open(json, "sample_node", '[');
    for (uint32_t id = 0, count = profile_sizes(profile).samples; id < count; id++)
        json_writer_int(json, NULL, tree->node_by_stack[profile_sample(profile, id)->stack]);
    json_writer_close(json, ']');
    json_writer_close(json, '}');
    call_tree_free(tree);
}

// For each state, its name by each rule for waits.
static void write_state_names(struct json_writer *json) {
    json_writer_open(json, "state_names", '[');
    for (unsigned state = 0; state < STATES; state++) {
        json_writer_open(json, NULL, '[');
        for (enum wait_rule rule = 0; rule < WAIT_RULES; rule++)
            json_writer_string(json, NULL, exposure_name(exposure_state(state, rule)).text);
        json_writer_close(json, ']');
    }
    json_writer_close(json, ']');
}

static void write_metrics(struct json_writer *json, const struct profile *profile) {
    json_writer_open(json, "metric_infos", '{');
    for (uint32_t metric = 0; metric < profile_sizes(profile).measures[MEASURE_METRIC]; metric++) {
        const struct measure *measure = profile_measure(profile, MEASURE_METRIC, metric);
        if (!metric_is_drawn(metric) || measure->rule != MERGE_SUM)
            continue;
        json_writer_open(json, measure->name, '{');
        json_writer_string(json, "title", measure->title);
        json_writer_int(json, "subject", measure->subject);
        json_writer_bool(json, "isLevel", metric_is_level(metric));
        json_writer_close(json, '}');
    }
    json_writer_close(json, '}');
}

// What a user typed is not yet known to be UTF-8.
static void write_text(struct json_writer *json, const char *key, const char *text) {
    char *repaired = text ? utf8_repair(text, strlen(text)) : strdup("");
    json_writer_string(json, key, repaired);
    free(repaired);
}

static void write_losses(struct json_writer *json, const struct profile *profile) {
    struct loss_sentences losses;
    losses_describe(&losses, profile);
    json_writer_open(json, "losses", '[');
    for (size_t i = 0; i < losses.count; i++)
        json_writer_string(json, NULL, losses.sentences[i].text);
    json_writer_close(json, ']');
}

// The page puts the share in place of the braces.
static void write_estimate(struct json_writer *json, const char *about) {
    json_writer_string(json, "estimate", estimate_describe_share("{}", about).text);
}

static void write_sides(struct json_writer *json, const struct page *page) {
    json_writer_string(json, "side_key", DIFF_KEY);
    json_writer_open(json, "sides", '[');
    for (enum diff_side side = 0; side < DIFF_SIDES && page->diff; side++) {
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "value", diff_side_names[side]);
        write_text(json, "name", page->side_names[side]);
        write_losses(json, page->diff->sides[side]);
        write_estimate(json, diff_side_names[side]);
        json_writer_real(json, "coverage", page->diff->coverages[side]);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

static void write_page(struct json_writer *json, const struct profile *profile, const struct page *page,
                       struct source_text *source) {
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "metric", profile_measure(profile, MEASURE_METRIC, page->reading.metric)->name);
    write_metrics(json, profile);
    write_state_names(json);
    write_text(json, "group", page->reading.group_key);
    write_text(json, "notes", page->notes);
    struct time_span span = profile_recorded_span(profile);
    json_writer_int(json, "start_ms", span.start_ns / MILLISECOND);
    json_writer_int(json, "end_ms", span.end_ns / MILLISECOND);
    write_losses(json, profile);
    write_estimate(json, NULL);
    write_sides(json, page);
    json_writer_string(json, "phase_key", PHASE_KEY);
    json_writer_string(json, "phase", page->phase == PHASE_CHOICE_ALL ? "all" : "steady");
    page_rows_write(json, profile, page, source);
    write_view(json, "view", profile, page->reading.frames, source);
    json_writer_key(json, "profile");
    json->failed = profile_json_write_values(json->out, profile) < 0 || json->failed;
    json_writer_close(json, '}');
}

// With VIEW_KINDS the page, and otherwise that view alone.
static int pack(struct bytes *packed, const struct profile *profile, const struct page *page,
                enum view_kind frames) {
    struct memory_stream text;
    struct source_text *source = page->reads_source ? source_text_new(profile) : NULL;
    int result = memory_stream_begin(&text);
    if (result == 0) {
        struct json_writer json = {.out = text.out};
        if (frames == VIEW_KINDS)
            write_page(&json, profile, page, source);
        else
            write_view(&json, NULL, profile, frames, source);
        result = json_writer_finish(&json);
    }
    source_text_free(source);
    result = memory_stream_finish(&text, result);
    if (result == 0)
        result = gzip_pack(text.data, text.size, packed);
    free(text.data);
    return result;
}

int page_write_with_phases(page_writer *write, void *into, const struct profile *profile,
                           const struct page *page) {
    if (page->steps || page->diff)
        return write(into, profile, page);
    struct steps steps;
    struct page with_steps = *page;
    with_steps.steps = &steps;
    struct profile *labelled = phases_label(profile, &steps);
    int result = labelled ? write(into, labelled, &with_steps) : -ENOMEM;
    profile_free(labelled);
    return result;
}

static int pack_page(void *packed, const struct profile *profile, const struct page *page) {
    return pack(packed, profile, page, VIEW_KINDS);
}

int page_data_pack(struct bytes *packed, const struct profile *profile, const struct page *page) {
    return page_write_with_phases(pack_page, packed, profile, page);
}

int page_data_pack_view(struct bytes *packed, const struct profile *profile, const struct page *page,
                        enum view_kind frames) {
    return pack(packed, profile, page, frames);
}
