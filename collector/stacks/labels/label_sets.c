#include "collector/stacks/labels/label_sets.h"

#include "collector/stacks/catalog.h"
#include "collector/stacks/labels/label_fit.h"

#include <string.h>

// Values without end, such as request ids, must leave room for the other labels, and for later threads and
// tasks.
enum { RESERVED_LABEL_SETS = 4000 };

// Releases the lock.
static uint16_t intern(struct profile *catalog, const struct label *labels, size_t count, uint16_t fallback,
                       bool cut) {
    uint32_t id = profile_intern_labels(catalog, labels, count);
    catalog_unlock();
    return id == NO_ID ? fallback | LABELS_CUT : (uint16_t)id | (cut ? LABELS_CUT : 0);
}

uint16_t label_sets_of_thread(const char *name) {
    return intern(catalog_lock(), &(struct label){"thread", name}, 1, NO_LABELS, false);
}

uint16_t label_sets_add(uint16_t base, const struct context_labels *labels, size_t text_size) {
    struct label all[2 * MAX_LABELS];
    struct profile *catalog = catalog_lock();
    size_t count = profile_labels(catalog, base & LABELS_ID, all);
    const char *end = labels->text + text_size;
    for (const char *key = labels->text; key < end && count < sizeof all / sizeof *all; count++) {
        const char *value = key + strlen(key) + 1;
        all[count] = (struct label){key, value};
        key = value + strlen(value) + 1;
    }
    static struct label_fit fit;
    uint32_t left = catalog_limits.label_sets + 1 - profile_sizes(catalog).label_sets;
    struct fitted_labels fitted = label_fit_intern(&fit, catalog, all, count, labels->essential,
                                                   left > RESERVED_LABEL_SETS ? ANY_ROOM : left / 2);
    catalog_unlock();
    return fitted.id == NO_ID ? base | LABELS_CUT
                              : (uint16_t)(fitted.id | (fitted.is_cut ? LABELS_CUT : base & LABELS_CUT));
}

uint16_t label_sets_intersect(uint16_t left, uint16_t right) {
    struct label labels[MAX_LABELS];
    struct profile *catalog = catalog_lock();
    size_t count = profile_labels(catalog, left & LABELS_ID, labels);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) // the catalog's strings are interned
        if (profile_label_value(catalog, right & LABELS_ID, labels[i].key) == labels[i].value)
            labels[kept++] = labels[i];
    return intern(catalog, labels, kept, NO_LABELS, (left | right) & LABELS_CUT);
}
