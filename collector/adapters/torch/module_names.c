#include "collector/adapters/torch/module_names.h"

#include "base/clock.h"
#include "base/hash.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/python/frames.h"
#include "stackmerge/model/module_frame.h"
#include "stackmerge/rules/framework.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

enum {
    MAX_MODULES = 1 << 17,
    MAX_WRAPPERS = 8,
    MOST_EXPERTS = 16,     // in a longer list within a layer, all have one name
    MAX_VAIN_SEARCHES = 8, // in one generation
    QUICK_GENERATIONS = 30,
    REUSE_SLOTS = 1 << 16, // addresses that share one only have their stacks learned again
};

// Each generation has every stack learned anew. A job that makes parameters in each step gets one this often,
// after the first few.
#define GENERATION_NS (10 * SECOND)

struct module {
    const char *object, *type; // the key
    uint32_t name;
    uint32_t search; // the last that met it
    bool has_parent;
};

static _Atomic uint32_t generation;
static atomic_bool is_outdated;
static _Atomic int64_t next_generation_ns;
static _Atomic uint32_t reuses[REUSE_SLOTS];
static atomic_bool has_reuses; // spares most jobs a cache miss

static struct table modules = {
    .key_size = offsetof(struct module, name), .row_size = sizeof(struct module), .limit = MAX_MODULES};
static uint32_t known_generation, searches, vain_searches;

void module_names_outdate(void) {
    is_outdated = true;
}

uint32_t module_names_generation(void) {
    if (atomic_load_explicit(&is_outdated, memory_order_relaxed)) {
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC_COARSE) + QUICK_GENERATIONS * GENERATION_NS;
        int64_t next_ns = next_generation_ns;
        if (now_ns >= next_ns && atomic_exchange(&is_outdated, false)) {
            int64_t earliest_ns = now_ns - QUICK_GENERATIONS * GENERATION_NS;
            next_generation_ns = (next_ns > earliest_ns ? next_ns : earliest_ns) + GENERATION_NS;
            generation++;
        }
    }
    return atomic_load_explicit(&generation, memory_order_relaxed);
}

static _Atomic uint32_t *reuses_of(const char *module) {
    return &reuses[(uintptr_t)module / alignof(max_align_t) % REUSE_SLOTS];
}

uint64_t module_names_identity(const char *module, const char *type) {
    uint64_t count = atomic_load_explicit(&has_reuses, memory_order_relaxed)
                         ? atomic_load_explicit(reuses_of(module), memory_order_relaxed)
                         : 0;
    uint64_t identity = (uintptr_t)module ^ (uintptr_t)type << 16;
    return count ? hash_mix(identity, count) : identity;
}

// NULL if it has not been met.
static struct module *find(const char *module, const char *type) {
    uint32_t row = table_find(&modules, &(struct module){.object = module, type});
    return row == NO_ID ? NULL : table_row(&modules, row);
}

// The outermost is named by its class, so stacks stay right. That spares a job that makes a loss function in
// each step.
void module_names_forget(const char *module, const char *type) {
    struct module *dead = find(module, type);
    if (!dead || dead->name == NO_ID)
        return;
    dead->name = NO_ID;
    if (dead->has_parent) {
        ++*reuses_of(module);
        has_reuses = true;
    }
}

// `parent` is ROOT_STACK for the outermost.
static uint32_t intern_name(uint32_t parent, const char *attribute, const char *class) {
    struct module_name name;
    struct profile *catalog = catalog_lock();
    uint32_t id = profile_push_frame(
        catalog, ROOT_STACK,
        parent ? module_child(profile_leaf(catalog, parent), attribute, class, &name) : module_root(class));
    catalog_unlock();
    return id;
}

static const char *children_of(struct python_reader *reader, const char *module) {
    return python_read_attribute(reader, module, "_modules");
}

// NULL if it wraps none.
static const char *wrapped_by(struct python_reader *reader, const char *module) {
    size_t count;
    struct python_item *children = python_read_items(reader, children_of(reader, module), &count);
    char attribute[MAX_CLASS_NAME];
    char class[MAX_CLASS_NAME];
    bool wraps = count == 1 && python_read_text(reader, children->key, attribute, sizeof attribute) &&
                 python_read_class_name(reader, module, class) &&
                 (rule_matches(WRAPPED_MODULES, attribute) || rule_matches(WRAPPED_MODULES, class));
    const char *wrapped = wraps ? children->value : NULL;
    free(children);
    return wrapped;
}

struct queue {
    struct named_module *all;
    size_t count;
};

// A module that is registered twice keeps the name that is nearest the outermost.
static void add(struct python_reader *reader, struct queue *queue, const char *module, uint32_t parent,
                const char *attribute) {
    const char *chain[MAX_WRAPPERS] = {module};
    size_t length = 1;
    for (const char *inner = wrapped_by(reader, module); inner && length < MAX_WRAPPERS;
         inner = wrapped_by(reader, inner))
        chain[length++] = inner;
    char class[MAX_CLASS_NAME];
    if (!python_read_class_name(reader, chain[length - 1], class) || strcmp(class, "NoneType") == 0)
        return;
    uint32_t name = intern_name(parent, attribute, class);
    for (size_t i = 0; i < length; i++) {
        struct module key = {chain[i], python_read_type(reader, chain[i]), name, searches,
                             parent != ROOT_STACK};
        uint32_t row = name == NO_ID ? NO_ID : table_intern(&modules, &key);
        if (row == NO_ID || ((struct module *)table_row(&modules, row))->search == searches)
            return;
        *(struct module *)table_row(&modules, row) = key;
    }
    queue->all[queue->count++] = (struct named_module){chain[length - 1], name};
}

static bool is_in_a_layer(uint32_t name) {
    const char *text = profile_leaf(catalog_lock(), name)->name;
    catalog_unlock();
    return fnmatch("*.[0-9]*.*", text, 0) == 0;
}

static uint32_t recall(struct python_reader *reader, const char *module) {
    const struct module *known = find(module, python_read_type(reader, module));
    return known ? known->name : NO_ID;
}

static bool is_successor(struct python_reader *reader, const char *module) {
    const struct module *known = find(module, python_read_type(reader, module));
    return known && known->name == NO_ID;
}

// Names all that is within `from`, and that itself if it has no name yet. It stops once `until` has a name,
// since forward() may replace a part of a large model in each step.
static void search(struct python_reader *reader, struct named_module from, const char *until) {
    struct queue queue = {malloc((MAX_MODULES + 1) * sizeof *queue.all), 0};
    searches++;
    if (queue.all && from.name)
        queue.all[queue.count++] = from;
    else if (queue.all)
        add(reader, &queue, from.object, ROOT_STACK, "");
    for (size_t next = 0; next < queue.count && (!until || recall(reader, until) == NO_ID); next++) {
        struct named_module parent = queue.all[next];
        size_t count;
        struct python_item *children = python_read_items(reader, children_of(reader, parent.object), &count);
        char attribute[MAX_MODULE_NAME];
        bool folds = count > MOST_EXPERTS && is_in_a_layer(parent.name);
        for (size_t i = 0; i < count; i++)
            if (python_read_text(reader, children[i].key, attribute, sizeof attribute))
                add(reader, &queue, children[i].value, parent.name,
                    folds && isdigit((unsigned char)*attribute) ? "*" : attribute);
        free(children);
    }
    free(queue.all);
}

static bool are_of_one_model(uint32_t name, uint32_t other) {
    const struct profile *catalog = catalog_lock();
    bool same = name != NO_ID && profile_leaf(catalog, name)->file == profile_leaf(catalog, other)->file;
    catalog_unlock();
    return same;
}

static bool is_within(uint32_t name, uint32_t outer) {
    if (!are_of_one_model(name, outer))
        return false;
    const struct profile *catalog = catalog_lock();
    const char *path = profile_leaf(catalog, name)->name;
    size_t length = module_path_length(profile_leaf(catalog, outer));
    bool is_inside = !length || (strncmp(path, profile_leaf(catalog, outer)->name, length) == 0 &&
                                 strchr(". ", path[length]));
    catalog_unlock();
    return is_inside;
}

// It keeps a name that it has, since a checkpoint runs a layer again with no module around it. Else it may be
// called by a method of its model other than forward(), such as Lightning's training_step().
static uint32_t name_outermost(struct python_reader *reader, const char *module,
                               struct method_owners owners) {
    for (size_t i = owners.count; i-- > 0 && recall(reader, module) == NO_ID;) {
        const char *owner = python_read_variable(
            reader, python_frame_field(owners.frames[i].raw, reader->layout->frame_locals));
        if (owner != module && children_of(reader, owner) && recall(reader, owner) == NO_ID)
            search(reader, (struct named_module){owner, ROOT_STACK}, NULL);
    }
    if (recall(reader, module) == NO_ID)
        search(reader, (struct named_module){module, ROOT_STACK}, NULL);
    return recall(reader, module);
}

uint32_t module_names_find(struct python_reader *reader, const char *module, struct named_module outer,
                           struct method_owners owners) {
    uint32_t present = module_names_generation();
    if (known_generation != present || modules.count == MAX_MODULES) {
        table_truncate(&modules, 0);
        known_generation = present;
        vain_searches = 0;
    }
    if (!outer.object)
        return name_outermost(reader, module, owners);
    uint32_t name = recall(reader, module);
    // A slice of a Sequential is nobody's attribute, and owns nothing.
    if (recall(reader, outer.object) == NO_ID && are_of_one_model(name, outer.name))
        return name;
    // It may be new, or have two owners.
    if (!is_within(name, outer.name) && vain_searches < MAX_VAIN_SEARCHES) {
        search(reader, outer, is_successor(reader, module) ? module : NULL);
        name = recall(reader, module);
        vain_searches += !is_within(name, outer.name);
    }
    if (are_of_one_model(name, outer.name))
        return name;
    // It is nobody's attribute, as when forward() makes a loss function and calls it.
    char class[MAX_CLASS_NAME];
    return python_read_class_name(reader, module, class) ? intern_name(outer.name, class, "") : NO_ID;
}
