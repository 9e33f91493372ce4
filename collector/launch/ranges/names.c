#include "collector/launch/ranges/names.h"

#include "base/string_table.h"
#include "collector/stacks/catalog.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_KEPT_BYTES = 1 << 20,
    MAX_NAMES = 2000,
    MAX_ALIKE = 100, // of names that differ only in their numbers
    // Pairs of a stack and the ranges around it, each of which takes a few of the profile's samples.
    MAX_STACKS_FOR_NUMBERS = 20000,
    MAX_STACKS_FOR_NAMES = 40000,
    MAX_STACKS = 60000,
    FULL_NAME_SIZE = 2 * MAX_RANGE_NAME,
};

// The catalog's lock guards these.
static struct string_table kept, kept_patterns, names;
static uint16_t alike[MAX_NAMES]; // by a pattern's id among the names

static _Atomic uint32_t stacks;

static struct profile *lock_names(void) {
    struct profile *catalog = catalog_lock();
    if (!kept.byte_limit) {
        string_table_init(&kept, MAX_KEPT_BYTES);
        string_table_init(&kept_patterns, MAX_KEPT_BYTES);
        string_table_init(&names, SIZE_MAX);
    }
    return catalog;
}

// Returns whether there were any.
static bool hide_numbers(const char *text, char pattern[FULL_NAME_SIZE]) {
    bool found = false;
    for (size_t digits; *text; text += digits ? digits : 1) {
        digits = strspn(text, "0123456789");
        *pattern++ = (char)(digits ? '#' : *text);
        found = found || digits;
    }
    *pattern = '\0';
    return found;
}

const char *range_names_keep(const char *text) {
    char cut[MAX_RANGE_NAME];
    char pattern[FULL_NAME_SIZE];
    (void)snprintf(cut, sizeof cut, "%s", text);
    hide_numbers(cut, pattern);
    lock_names();
    const char *copy = string_table_text(&kept, string_table_intern(&kept, cut));
    copy = copy ? copy : string_table_text(&kept_patterns, string_table_intern(&kept_patterns, pattern));
    catalog_unlock();
    return copy ? copy : OTHER_RANGES;
}

static uint32_t admit(const char *name, uint32_t max_stacks) {
    return names.table.count < MAX_NAMES && stacks < max_stacks ? string_table_intern(&names, name)
                                                                : string_table_find(&names, name);
}

static const char *choose_name(const char *name) {
    uint32_t id = string_table_find(&names, name);
    if (id != NO_ID)
        return string_table_text(&names, id);
    char pattern[FULL_NAME_SIZE];
    bool has_numbers = hide_numbers(name, pattern);
    uint32_t family = admit(pattern, MAX_STACKS_FOR_NAMES);
    if (family == NO_ID)
        return OTHER_RANGES;
    // Half the names stay for patterns.
    if (has_numbers && alike[family] < MAX_ALIKE && names.table.count < MAX_NAMES / 2) {
        uint32_t known = names.table.count;
        id = admit(name, MAX_STACKS_FOR_NUMBERS);
        if (id == known)
            alike[family]++;
    }
    return string_table_text(&names, id == NO_ID ? family : id);
}

uint32_t range_names_frame(const char *domain, const char *name, uint32_t stack) {
    char full[FULL_NAME_SIZE];
    (void)snprintf(full, sizeof full, "%.*s%s%.*s", MAX_RANGE_NAME - 1, domain ? domain : "",
                   domain ? ":" : "", MAX_RANGE_NAME - 1, name);
    struct profile *catalog = lock_names();
    uint32_t frame =
        profile_intern_frame(catalog, (struct frame){choose_name(full), "", stack, .kind = FRAME_RANGE});
    catalog_unlock();
    return frame;
}

bool range_names_have_room(void) {
    return stacks < MAX_STACKS;
}

void range_names_note_stack(void) {
    if (stacks < MAX_STACKS)
        stacks++;
}
