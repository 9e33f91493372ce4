#include "exporters/push/pyroscope_tags.h"

#include "base/memory_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    MAX_SERIES = 64, // of one sender; Pyroscope takes 5,000 of all together
    MAX_TAGS = 22,   // Pyroscope takes 30, with its own
    MAX_TAG_BYTES = 200,
};

static const char *const leading_keys[] = {"host", "pid", "gpu", "rank", "job", "worker", NULL};
static const char *const dropped_keys[] = {"process", "thread", NULL};
// Pyroscope takes the first for the application, and drops a profile that has the second. The rest are in
// use.
static const char *const reserved_keys[] = {"service_name", "profile_id", "app_name", "pyroscope_spy",
                                            "estimated",    "part",       NULL};

static bool is_among(const char *key, const char *const *keys) {
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys;
}

// Its names have no way to escape a character.
static void write_tag(FILE *out, struct label label) {
    char key[MAX_TAG_BYTES + 1];
    (void)snprintf(key, sizeof key, "%s", label.key);
    for (char *at = key; *(at += strspn(at, KEY_CHARACTERS));)
        *at = '_';
    (void)fprintf(out, ",%s%s%%3D", strchr("0123456789_", *key) || is_among(key, reserved_keys) ? "x" : "",
                  key);
    const unsigned char *value = (const unsigned char *)label.value;
    for (size_t i = 0; value[i] && (i < MAX_TAG_BYTES || (value[i] & 0xc0) == 0x80); i++) {
        unsigned char byte = value[i] < ' ' || strchr("{},=", value[i]) ? '_' : value[i];
        (void)fprintf(out, strchr(KEY_CHARACTERS "-.", byte) ? "%c" : "%%%02X", byte);
    }
}

static bool is_sent(const struct pyroscope *pyroscope, struct label label) {
    return *label.value && !is_among(label.key, dropped_keys) &&
           string_table_find(&pyroscope->dropped_keys, label.key) == NO_ID;
}

static uint32_t series_of(struct pyroscope *pyroscope, const struct profile *delta, uint32_t set) {
    struct label labels[MAX_LABELS];
    size_t count = profile_labels(delta, set, labels);
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    size_t tags = 0;
    for (int others = false; others <= true && result == 0; others++)
        for (size_t i = 0; i < count; i++)
            if (is_among(labels[i].key, leading_keys) != others && is_sent(pyroscope, labels[i]) &&
                tags++ < MAX_TAGS)
                write_tag(text.out, labels[i]);
    uint32_t id =
        memory_stream_finish(&text, result) == 0 ? string_table_intern(&pyroscope->series, text.data) : NO_ID;
    free(text.data);
    return id;
}

// How many values the label's key has had in the series so far.
static uint32_t count_values(const struct string_table *series, struct label label) {
    struct memory_stream key;
    int result = memory_stream_begin(&key);
    if (result == 0)
        write_tag(key.out, (struct label){label.key, ""});
    if (memory_stream_finish(&key, result) < 0)
        return 0;
    struct string_table values;
    string_table_init(&values, SIZE_MAX);
    for (uint32_t id = 0; id < series->table.count; id++) {
        const char *tag = strstr(string_table_text(series, id), key.data);
        char *value = tag ? strndup(tag, 1 + strcspn(tag + 1, ",")) : NULL;
        if (value)
            string_table_intern(&values, value);
        free(value);
    }
    uint32_t count = values.table.count;
    string_table_clear(&values);
    free(key.data);
    return count;
}

// Drops the key of the set that has had the most values, such as a step's number, and so keeps the others.
static bool drop_a_key(struct pyroscope *pyroscope, const struct profile *delta, uint32_t set) {
    struct label labels[MAX_LABELS];
    size_t count = profile_labels(delta, set, labels);
    const char *key = NULL;
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t values = is_sent(pyroscope, labels[i]) && !is_among(labels[i].key, leading_keys)
                              ? count_values(&pyroscope->series, labels[i])
                              : 0;
        key = values > most ? labels[i].key : key;
        most = values > most ? values : most;
    }
    return key && string_table_intern(&pyroscope->dropped_keys, key) != NO_ID;
}

int pyroscope_find_series(struct pyroscope *pyroscope, const struct profile *delta, uint32_t *by_set) {
    struct profile_sizes sizes = profile_sizes(delta);
    for (uint32_t id = 0; id < sizes.samples;) {
        uint32_t set = profile_sample(delta, id++)->labels;
        if (by_set[set])
            continue;
        by_set[set] = series_of(pyroscope, delta, set) + 1;
        if (!by_set[set])
            return -ENOMEM;
        if (by_set[set] > MAX_SERIES && drop_a_key(pyroscope, delta, set)) {
            string_table_clear(&pyroscope->series);
            string_table_init(&pyroscope->series, SIZE_MAX);
            memset(by_set, 0, sizes.label_sets * sizeof *by_set);
            id = 0;
        }
    }
    return 0;
}
