#include "pyroscope.h"

#include "clock.h"
#include "copier.h"
#include "coverage.h"
#include "folded.h"
#include "rendering.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    MAX_SERIES = 64, // in a delta; later sets of labels keep only the leading keys
    MAX_TAGS = 22,   // Pyroscope takes 30, with its own
    MAX_TAG_BYTES = 200,
    LINE_END_BYTES = 30000 // of a long line, each end is kept. Pyroscope stops reading at one of 64 KB
};

// It knows no type for a GPU, and adds up all of one name and type.
static const struct {
    enum metric metric;
    const char *suffix;
} kinds[] = {{METRIC_GPU_TIME, ".wall"}, {METRIC_HOST_TIME, "-host.wall"}, {METRIC_IDLE, "-idle.wall"}};

enum { KINDS = sizeof kinds / sizeof *kinds };

static const char *const leading_keys[] = {"host", "pid", "gpu", "rank", "job", "worker", NULL};
static const char *const dropped_keys[] = {"process", "thread", NULL};

static bool is_among(const char *key, const char *const *keys) {
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys;
}

// Its names have no way to escape a character.
static void write_tag(FILE *out, struct label label) {
    (void)fputs(strchr("0123456789_", *label.key) ? ",x" : ",", out);
    for (size_t i = 0; label.key[i] && i < MAX_TAG_BYTES; i++)
        (void)putc(strchr(KEY_CHARACTERS, label.key[i]) ? label.key[i] : '_', out);
    (void)fputs("%3D", out);
    const unsigned char *value = (const unsigned char *)label.value;
    for (size_t i = 0; value[i] && (i < MAX_TAG_BYTES || (value[i] & 0xc0) == 0x80); i++) {
        unsigned char byte = value[i] < ' ' || strchr("{},=", value[i]) ? '_' : value[i];
        (void)fprintf(out, strchr(KEY_CHARACTERS "-.", byte) ? "%c" : "%%%02X", byte);
    }
}

// The set's tags, fit for a URL and each after a comma, as a string in `series`.
static uint32_t series_of(struct string_table *series, const struct profile *delta, uint32_t set,
                          bool in_full) {
    struct label labels[MAX_LABELS];
    size_t count = profile_labels(delta, set, labels);
    struct rendering text;
    int result = rendering_begin(&text);
    size_t tags = 0;
    for (int others = false; others <= in_full && result == 0; others++)
        for (size_t i = 0; i < count; i++)
            if (is_among(labels[i].key, leading_keys) != others && !is_among(labels[i].key, dropped_keys) &&
                *labels[i].value && tags++ < MAX_TAGS)
                write_tag(text.out, labels[i]);
    uint32_t id = rendering_finish(&text, result) == 0 ? string_table_intern(series, text.data) : NO_ID;
    free(text.data);
    return id;
}

// `by_set` gets the series of each label set that a sample has, plus 1.
static int find_series(struct string_table *series, uint32_t *by_set, const struct profile *delta) {
    for (uint32_t id = 0; id < profile_sizes(delta).samples; id++) {
        uint32_t set = profile_sample(delta, id)->labels;
        if (!by_set[set])
            by_set[set] = series_of(series, delta, set, series->table.count < MAX_SERIES) + 1;
        if (!by_set[set])
            return -ENOMEM;
    }
    return 0;
}

// Cuts the middle out of long lines, and leaves out the notice of estimates, which has the count 0.
static size_t fit_lines(char *text, size_t size) {
    char *kept = text;
    for (char *line = text, *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        if (memcmp(end - 2, " 0", 2) == 0)
            continue;
        if (end - line > 2 * LINE_END_BYTES + LINE_END_BYTES / 10) {
            char *cut = line + LINE_END_BYTES;
            char *rest = end - LINE_END_BYTES;
            while (*cut != ';' && (cut > line + LINE_END_BYTES / 2 || (*cut & 0xc0) == 0x80))
                cut--;
            while (*rest != ';' && (rest < end - LINE_END_BYTES / 2 || (*rest & 0xc0) == 0x80))
                rest++;
            memmove(kept, line, (size_t)(cut - line));
            kept = stpcpy(kept + (cut - line), ";" MARKER_TRUNCATED ";");
            line = rest + (*rest == ';');
        }
        memmove(kept, line, (size_t)(end + 1 - line));
        kept += end + 1 - line;
    }
    return (size_t)(kept - text);
}

struct heading {
    const char *application, *tags;
    int64_t from_s, until_s;
};

static int add_letters(struct letters *letters, const struct profile *part, const struct heading *heading) {
    int result = 0;
    for (size_t i = 0; i < KINDS && result == 0; i++) {
        if (!profile_has_metric(part, kinds[i].metric))
            continue;
        struct rendering text;
        result = rendering_begin(&text);
        if (result == 0)
            result = folded_write(text.out, part, &(struct reading){kinds[i].metric, VIEW_DEFAULT, NULL});
        if (rendering_finish(&text, result) < 0)
            return -ENOMEM;
        struct letter *letter = &letters->all[letters->count++];
        *letter = (struct letter){.type = "text/plain", .body = {text.data, fit_lines(text.data, text.size)}};
        // At this rate each count is a nanosecond.
        if (asprintf(&letter->query,
                     "name=%s%s%%7Bestimated%%3D%s%s%%7D&from=%" PRId64 "&until=%" PRId64
                     "&format=folded&sampleRate=1000000000&spyName=cuflame",
                     heading->application, kinds[i].suffix, profile_coverage(part) < 1 ? "true" : "false",
                     heading->tags, heading->from_s, heading->until_s) < 0) {
            letter->query = NULL;
            result = -ENOMEM;
        }
    }
    return result;
}

static int add_series(struct letters *letters, const struct profile *delta, const uint32_t *by_set,
                      uint32_t series, const struct heading *heading) {
    struct profile *part = profile_new(NULL);
    struct copier copier = {0};
    int result = part ? copier_init(&copier, part, delta, 0) : -ENOMEM;
    for (uint32_t id = 0; id < profile_sizes(delta).samples && result == 0; id++)
        if (by_set[profile_sample(delta, id)->labels] == series + 1)
            result = copier_add_sample(&copier, id, COPY_ALL);
    if (result == 0)
        result = add_letters(letters, part, heading);
    copier_free(&copier);
    profile_free(part);
    return result;
}

int pyroscope_write(struct letters *letters, const struct profile *delta, const char *application,
                    int64_t *until_s) {
    // No two deltas get the same second, so that none can be taken for another's replica.
    struct time_span span = profile_recorded_span(delta);
    int64_t from_s =
        (span.end_ns - (profile_sizes(delta).processes ? profile_process(delta, 0)->recorded_ns : 0)) /
        SECOND;
    struct heading heading = {application, NULL, from_s > *until_s ? from_s : *until_s, span.end_ns / SECOND};
    heading.until_s = heading.until_s > heading.from_s ? heading.until_s : heading.from_s + 1;

    struct string_table series;
    string_table_init(&series, SIZE_MAX);
    uint32_t *by_set = calloc(profile_sizes(delta).label_sets, sizeof *by_set);
    int result = by_set ? find_series(&series, by_set, delta) : -ENOMEM;
    *letters = (struct letters){calloc((size_t)series.table.count * KINDS + 1, sizeof *letters->all), 0};
    result = letters->all ? result : -ENOMEM;
    for (uint32_t id = 0; id < series.table.count && result == 0; id++) {
        heading.tags = string_table_text(&series, id);
        result = add_series(letters, delta, by_set, id, &heading);
    }
    *until_s = letters->count ? heading.until_s : *until_s;
    free(by_set);
    string_table_clear(&series);
    return result;
}

void letters_free(struct letters *letters) {
    for (size_t i = 0; i < letters->count; i++) {
        free(letters->all[i].query);
        free(letters->all[i].body.data);
    }
    free(letters->all);
}
