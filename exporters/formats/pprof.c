#include "exporters/formats/pprof.h"

#include "base/gzip.h"
#include "base/protobuf.h"
#include "exporters/report/estimate.h"
#include "exporters/report/losses.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The numbers of profile.proto's fields.
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING_TABLE,
    TIME_NANOS = 9,
    DURATION_NANOS,
    COMMENT = 13,
    DEFAULT_SAMPLE_TYPE
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

struct function {
    uint32_t name, system_name, file; // strings
};

struct writer {
    struct call_tree *tree;
    const struct reading *reading;
    struct message profile, part, detail;
    struct string_table strings;
    struct table functions, groups;
    bool metrics[MAX_MEASURES];
};

// pprof prints names to the terminal as they are, so none may hold a control character.
static uint32_t substring(struct writer *writer, const char *text, size_t length) {
    char *printable = strndup(text, length);
    if (printable)
        text_make_printable(printable);
    uint32_t id = printable ? string_table_intern(&writer->strings, printable) : NO_ID;
    writer->profile.failed = writer->profile.failed || id == NO_ID;
    free(printable);
    return id;
}

static uint32_t string(struct writer *writer, const char *text) {
    return substring(writer, text, strlen(text));
}

static void add_string(struct writer *writer, struct message *message, unsigned field, const char *text) {
    message_add_int(message, field, string(writer, text));
}

static void add_head(struct writer *writer) {
    const struct profile *profile = writer->tree->profile;
    for (uint32_t metric = 0; metric < profile_sizes(profile).measures[MEASURE_METRIC]; metric++) {
        writer->metrics[metric] = metric == writer->reading->metric || profile_can_draw(profile, metric);
        if (!writer->metrics[metric])
            continue;
        const struct measure *measure = profile_measure(profile, MEASURE_METRIC, metric);
        const char *unit = measure_unit(measure, (char[MAX_MEASURE_NAME + 16]){""}); // pprof has no fractions
        bool is_count = strcmp(unit, "1") == 0 || strcmp(unit, "unknown") == 0;
        add_string(writer, &writer->part, TYPE_NAME, measure->name);
        add_string(writer, &writer->part, TYPE_UNIT,
                   strcmp(unit, "ns") == 0 ? "nanoseconds"
                   : is_count              ? "count"
                                           : unit);
        message_add_part(&writer->profile, SAMPLE_TYPE, &writer->part);
    }
    add_string(writer, &writer->profile, DEFAULT_SAMPLE_TYPE,
               profile_measure(profile, MEASURE_METRIC, writer->reading->metric)->name);
    struct time_span span = profile_recorded_span(profile);
    message_add_int(&writer->profile, TIME_NANOS, span.start_ns);
    message_add_int(&writer->profile, DURATION_NANOS, span.end_ns - span.start_ns);
    struct estimate_notice notice = estimate_describe(profile_coverage(profile), NULL);
    if (*notice.text)
        add_string(writer, &writer->profile, COMMENT, notice.text);
    struct loss_sentences losses;
    losses_describe(&losses, profile);
    for (size_t i = 0; i < losses.count; i++)
        add_string(writer, &writer->profile, COMMENT, losses.sentences[i].text);

    // A mapping that has its names keeps pprof from looking for a binary.
    message_add_int(&writer->part, MAPPING_ID, 1);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        message_add_int(&writer->part, field, true);
    message_add_part(&writer->profile, MAPPING, &writer->part);
}

static void add_location(struct writer *writer, uint32_t id, struct function function, uint32_t line) {
    // With two equal names, pprof would cut whatever stands in brackets.
    function.system_name = function.system_name == function.name ? 0 : function.system_name;
    uint32_t known = writer->functions.count;
    uint32_t row = table_intern(&writer->functions, &function);
    writer->profile.failed = writer->profile.failed || row == NO_ID;
    if (row == known) {
        message_add_int(&writer->part, FUNCTION_ID, row + 1);
        message_add_int(&writer->part, FUNCTION_NAME, function.name);
        message_add_int(&writer->part, FUNCTION_SYSTEM_NAME, function.system_name);
        message_add_int(&writer->part, FUNCTION_FILE, function.file);
        message_add_part(&writer->profile, FUNCTION, &writer->part);
    }
    message_add_int(&writer->detail, LINE_FUNCTION, row + 1);
    message_add_int(&writer->detail, LINE_NUMBER, line);
    message_add_int(&writer->part, LOCATION_ID, id);
    message_add_int(&writer->part, LOCATION_MAPPING, 1);
    message_add_part(&writer->part, LOCATION_LINE, &writer->detail);
    message_add_part(&writer->profile, LOCATION, &writer->part);
}

// A frame's location is its id plus 1. pprof keeps the line apart from the function, so the name goes
// without.
static void add_frames(struct writer *writer) {
    for (uint32_t id = 0; id < writer->tree->frames.count; id++) {
        const struct call_frame *shown = call_tree_frame(writer->tree, id);
        const struct frame *frame = shown->frame;
        size_t length = shown->file ? (size_t)(strrchr(shown->name, ':') - shown->name) : strlen(shown->name);
        struct function function = {substring(writer, shown->name, length),
                                    shown->variants == 1 ? string(writer, frame->name) : 0,
                                    string(writer, call_frame_file(shown))};
        add_location(writer, id + 1, function, call_frame_line(shown));
    }
}

// The groups' locations follow the frames'.
static uint32_t group_location(struct writer *writer, const char *group) {
    uint32_t known = writer->groups.count;
    uint32_t row = table_intern(&writer->groups, (const void *)&group);
    uint32_t id = writer->tree->frames.count + 1 + row;
    char *name = row == known ? call_tree_group_name(writer->reading->group_key, group) : NULL;
    if (name)
        add_location(writer, id, (struct function){.name = string(writer, name)}, 0);
    writer->profile.failed = writer->profile.failed || row == NO_ID || (row == known && !name);
    free(name);
    return id;
}

static void add_sample(struct writer *writer, const struct call_total *total) {
    uint32_t group = writer->reading->group_key ? group_location(writer, total->group) : 0;
    const uint32_t *frames;
    for (size_t depth = call_tree_path(writer->tree, total->node, &frames); depth > 0; depth--)
        message_add_varint(&writer->detail, frames[depth - 1] + 1);
    if (group)
        message_add_varint(&writer->detail, group);
    message_add_part(&writer->part, SAMPLE_LOCATIONS, &writer->detail);
    for (uint32_t metric = 0; metric < MAX_MEASURES; metric++)
        if (writer->metrics[metric])
            message_add_varint(&writer->detail, (uint64_t)total->values[metric]);
    message_add_part(&writer->part, SAMPLE_VALUES, &writer->detail);
    struct label labels[MAX_LABELS];
    for (size_t i = 0, count = profile_labels(writer->tree->profile, total->labels, labels); i < count; i++) {
        add_string(writer, &writer->detail, LABEL_KEY, labels[i].key);
        add_string(writer, &writer->detail, LABEL_TEXT, labels[i].value);
        message_add_part(&writer->part, SAMPLE_LABEL, &writer->detail);
    }
    message_add_part(&writer->profile, SAMPLE, &writer->part);
}

static int build(struct writer *writer) {
    struct table totals;
    int result = call_tree_total(writer->tree, &totals, writer->reading->group_key, true);
    string(writer, ""); // it must come first
    add_head(writer);
    add_frames(writer);
    for (uint32_t id = 0; id < totals.count; id++)
        add_sample(writer, table_row(&totals, id));
    table_clear(&totals);
    for (uint32_t id = 0; id < writer->strings.table.count; id++) {
        const char *text = string_table_text(&writer->strings, id);
        message_add_bytes(&writer->profile, STRING_TABLE, text, strlen(text));
    }
    return writer->profile.failed ? -ENOMEM : result;
}

int pprof_write(FILE *out, const struct profile *profile, const struct reading *reading) {
    struct writer writer = {.tree = call_tree_new(profile, reading->frames), .reading = reading};
    string_table_init(&writer.strings, SIZE_MAX);
    table_init(&writer.functions, sizeof(struct function), sizeof(struct function), NO_ID);
    table_init(&writer.groups, sizeof(const char *), sizeof(const char *), NO_ID);
    struct bytes packed = {0};
    int result = writer.tree ? build(&writer) : -ENOMEM;
    if (result == 0)
        result = gzip_pack(writer.profile.data, writer.profile.size, &packed);
    if (result == 0)
        (void)fwrite(packed.data, 1, packed.size, out);
    free(packed.data);
    free(writer.profile.data);
    free(writer.part.data);
    free(writer.detail.data);
    string_table_clear(&writer.strings);
    table_clear(&writer.functions);
    table_clear(&writer.groups);
    call_tree_free(writer.tree);
    return result;
}
