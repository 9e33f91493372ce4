#include "stackmerge/history/stable_labels.h"

#include <errno.h>

enum { VALUES_PER_PROCESS = 8 }; // as many as a node has GPUs

// A profile's strings are interned, so their addresses stand for them.
struct key_count {
    const char *key;
    uint64_t processes, values; // the second counts pairs of a process and a value
};

// Returns whether it is new.
static bool note(struct table *seen, struct label label, const char *process, int *result) {
    uint32_t known = seen->count;
    uint32_t id = table_intern(seen, (const void *)(const char *[]){label.key, label.value, process});
    *result = id == NO_ID ? -ENOMEM : *result;
    return id == known;
}

int stable_labels_init(struct stable_labels *stable, const struct profile *profile) {
    table_init(&stable->keys, sizeof(const char *), sizeof(struct key_count), NO_ID);
    struct table seen;
    table_init(&seen, 3 * sizeof(const char *), 3 * sizeof(const char *), NO_ID);
    int result = 0;
    uint32_t last_set = NO_LABELS;
    for (uint32_t id = 0, samples = profile_sizes(profile).samples; id < samples && result == 0; id++) {
        uint32_t set = profile_sample(profile, id)->labels;
        struct label labels[MAX_LABELS];
        size_t count = set == last_set ? 0 : profile_labels(profile, set, labels);
        const char *process = count ? profile_label_value(profile, set, "process") : NULL;
        last_set = set;
        for (size_t i = 0; i < count; i++) {
            uint32_t row = table_intern(&stable->keys, (const void *)&labels[i].key);
            if (row == NO_ID) {
                result = -ENOMEM;
            } else if (note(&seen, labels[i], process, &result)) {
                struct key_count *tally = table_row(&stable->keys, row);
                tally->values++;
                tally->processes += note(&seen, (struct label){labels[i].key, NULL}, process, &result);
            }
        }
    }
    table_clear(&seen);
    return result;
}

void stable_labels_free(struct stable_labels *stable) {
    table_clear(&stable->keys);
}

size_t stable_labels_keep(struct label *labels, size_t count, const void *stable) {
    const struct table *keys = &((const struct stable_labels *)stable)->keys;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = table_find(keys, (const void *)&labels[i].key);
        const struct key_count *tally = row == NO_ID ? NULL : table_row(keys, row);
        if (tally && tally->values <= VALUES_PER_PROCESS * tally->processes)
            labels[kept++] = labels[i];
    }
    return kept;
}
