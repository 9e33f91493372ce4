#include "collector/stacks/labels/label_fit.h"

#include "base/hash.h"

enum { MAX_VALUES = 1 << 12, MAX_SEEN = 1 << 17 };

// Of a key, or of a key and a value.
struct seen {
    uint64_t hash; // the key
    uint32_t values;
};

void label_fit_free(struct label_fit *fit) {
    table_clear(&fit->seen);
}

// With this one.
static uint32_t count_values(struct label_fit *fit, struct label label) {
    if (!fit->seen.row_size)
        table_init(&fit->seen, sizeof(uint64_t), sizeof(struct seen), MAX_SEEN);
    uint64_t key = hash_bytes(0, label.key, strlen(label.key));
    uint32_t row = table_intern(&fit->seen, &key);
    if (row == NO_ID)
        return MAX_VALUES;
    uint32_t known = fit->seen.count;
    if (((struct seen *)table_row(&fit->seen, row))->values < MAX_VALUES &&
        table_intern(&fit->seen, &(uint64_t){hash_bytes(key, label.value, strlen(label.value))}) >= known)
        ((struct seen *)table_row(&fit->seen, row))->values++;
    return ((struct seen *)table_row(&fit->seen, row))->values;
}

static bool is_replaced(const struct label *labels, size_t at, size_t count) {
    for (size_t later = at + 1; later < count; later++)
        if (strcmp(labels[later].key, labels[at].key) == 0)
            return true;
    return false;
}

struct fitted_labels label_fit_intern(struct label_fit *fit, struct profile *profile, struct label *labels,
                                      size_t count, size_t essential, uint32_t room) {
    uint32_t values[2 * MAX_LABELS];
    size_t optional = 0;
    for (size_t i = 0; i < count - essential; i++) {
        if (!is_replaced(labels, i, count)) {
            values[optional] = count_values(fit, labels[i]);
            labels[optional++] = labels[i];
        }
    }
    memmove(labels + optional, labels + count - essential, essential * sizeof *labels);
    for (bool is_cut = false;; is_cut = true, optional--) {
        size_t most = 0;
        double needed = (double)(optional + essential);
        for (size_t i = 0; i < optional; i++) {
            needed *= values[i];
            most = values[i] > values[most] ? i : most;
        }
        uint32_t id = room == ANY_ROOM || needed <= room || !optional || values[most] == 1
                          ? profile_intern_labels(profile, labels, optional + essential)
                          : profile_find_labels(profile, labels, optional + essential);
        if (id != NO_ID || !optional)
            return (struct fitted_labels){id, is_cut};
        memmove(&labels[most], &labels[most + 1], (optional + essential - most - 1) * sizeof *labels);
        memmove(&values[most], &values[most + 1], (optional - most - 1) * sizeof *values);
    }
}
