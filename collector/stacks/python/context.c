#include "collector/stacks/python/context.h"

#include "collector/stacks/python/fields.h"

#include <stdatomic.h>

// The map is a trie that takes five bits of the hash at each level. Its objects have had the same fields,
// each a word wide, since CPython 3.7. These are their places after the object's header.
enum {
    CONTEXT_PREVIOUS = 0,
    CONTEXT_MAP = 1,
    CONTEXT_IS_ENTERED = 3,
    MAP_ROOT = 0,
    ARRAY_CHILDREN = 0, // 32 of them
    NODE_SIZE = 0,      // this and the rest are for bitmap nodes and collision nodes
    NODE_BITMAP = 1,
    NODE_PAIRS = 2, // key and value; in a bitmap node also NULL and a child
    TYPE_NAME = 1,
};
enum { LEVEL_BITS = 5, HASH_BITS = 32 };

static const void *_Atomic watched;
static _Atomic int64_t watched_hash;

bool python_context_watch(const struct python_layout *layout, const char *thread, const void *context,
                          const void *variable, int64_t hash) {
    if (!layout || pointer_at(thread, layout->thread_context) != context)
        return false;
    atomic_store(&watched_hash, hash);
    atomic_store(&watched, variable);
    return true;
}

static const char *context_of(const struct python_layout *layout, const char *thread) {
    return layout->thread_context ? pointer_at(thread, layout->thread_context) : NULL;
}

static size_t place(const struct python_layout *layout, size_t field) {
    return layout->object_type + (1 + field) * sizeof(void *);
}

static const char *field_of(const struct python_layout *layout, const char *object, size_t field) {
    return pointer_at(object, place(layout, field));
}

static const char *find_among_collisions(const struct python_layout *layout, const char *node,
                                         const void *key) {
    for (size_t i = 0; i < (size_t)long_at(node, place(layout, NODE_SIZE)); i += 2)
        if (field_of(layout, node, NODE_PAIRS + i) == key)
            return field_of(layout, node, NODE_PAIRS + i + 1);
    return NULL;
}

static const char *find(const struct python_layout *layout, const char *node, const void *key,
                        uint64_t hash) {
    for (; node; hash >>= LEVEL_BITS) {
        uint32_t index = hash & ((1U << LEVEL_BITS) - 1);
        // Of "hamt_array_node", "hamt_bitmap_node" and "hamt_collision_node". The types are not exported.
        char kind = field_of(layout, pointer_at(node, layout->object_type), TYPE_NAME)[sizeof "hamt"];
        if (kind == 'a') {
            node = field_of(layout, node, ARRAY_CHILDREN + index);
            continue;
        }
        if (kind != 'b')
            return kind == 'c' ? find_among_collisions(layout, node, key) : NULL;
        uint32_t bitmap = (uint32_t)int_at(node, place(layout, NODE_BITMAP));
        if (!(bitmap >> index & 1))
            return NULL;
        size_t pair = NODE_PAIRS + 2 * (size_t)__builtin_popcount(bitmap & ((1U << index) - 1));
        const char *found = field_of(layout, node, pair);
        node = field_of(layout, node, pair + 1);
        if (found)
            return found == key ? node : NULL;
    }
    return NULL;
}

const char *python_context_bytes(const struct python_layout *layout, const char *thread, const void *variable,
                                 int64_t hash, size_t *size) {
    const char *context = context_of(layout, thread);
    const char *map = context ? field_of(layout, context, CONTEXT_MAP) : NULL;
    uint32_t folded = (uint32_t)hash ^ (uint32_t)((uint64_t)hash >> HASH_BITS);
    const char *bytes = map ? find(layout, field_of(layout, map, MAP_ROOT), variable,
                                   folded == UINT32_MAX ? UINT32_MAX - 1 : folded)
                            : NULL;
    *size = bytes ? (size_t)long_at(bytes, layout->bytes_size) : 0;
    return bytes ? bytes + layout->bytes_data : NULL;
}

const struct context_labels *python_context_labels(const struct python_layout *layout, const char *thread,
                                                   size_t *text_size) {
    const void *variable = atomic_load_explicit(&watched, memory_order_acquire);
    size_t size = 0;
    const char *bytes =
        variable ? python_context_bytes(layout, thread, variable,
                                        atomic_load_explicit(&watched_hash, memory_order_relaxed), &size)
                 : NULL;
    if (size <= offsetof(struct context_labels, text))
        return NULL;
    *text_size = size - offsetof(struct context_labels, text);
    return (const struct context_labels *)bytes;
}

size_t python_context_entered(const struct python_layout *layout, const char *thread, const void **contexts,
                              size_t room) {
    size_t count = 0;
    for (const char *context = context_of(layout, thread);
         context && count < room && int_at(context, place(layout, CONTEXT_IS_ENTERED));
         context = field_of(layout, context, CONTEXT_PREVIOUS))
        contexts[count++] = context;
    return count;
}
