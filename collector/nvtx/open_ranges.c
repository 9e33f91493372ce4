#include "open_ranges.h"

#include "hash.h"
#include "names.h"
#include "stacks/catalog.h"
#include "stacks/recall.h"
#include "stacks/slow_path.h"

// A thread that passes this starts afresh.
enum { MAX_KNOWN = 1 << 14 };

void open_ranges_init(struct open_ranges *ranges) {
    ranges->count = ranges->started = ranges->too_deep = 0;
    recall_init(&ranges->known);
}

void open_ranges_free(struct open_ranges *ranges) {
    table_clear(&ranges->known);
}

uint32_t open_ranges_frame(struct open_ranges *ranges, const char *domain, const char *name, uint32_t stack) {
    uint64_t hash = hash_bytes(hash_mix((uintptr_t)domain, stack), name, strnlen(name, MAX_RANGE_NAME));
    uint32_t frame = recall_find(&ranges->known, hash);
    if (frame == NO_ID) {
        sigset_t signals;
        slow_path_enter(&signals);
        frame = range_names_frame(domain, name, stack);
        recall_note(&ranges->known, MAX_KNOWN, hash, frame);
        slow_path_leave(&signals);
    }
    return frame;
}

static void take_out(struct open_ranges *ranges, uint32_t at) {
    ranges->started -= ranges->all[at].witness != NULL;
    ranges->count--;
    memmove(&ranges->all[at], &ranges->all[at + 1], (ranges->count - at) * sizeof *ranges->all);
}

static void drop_ended(struct open_ranges *ranges) {
    for (uint32_t at = ranges->count; ranges->started && at-- > 0;) {
        const struct open_range *range = &ranges->all[at];
        if (range->witness && atomic_load_explicit(range->witness, memory_order_relaxed) != range->id)
            take_out(ranges, at);
    }
}

struct open_range *open_ranges_add(struct open_ranges *ranges, struct open_range range) {
    drop_ended(ranges);
    if (ranges->too_deep || ranges->count == MAX_OPEN_RANGES ||
        (range.witness && ranges->started == MAX_OPEN_RANGES / 2)) {
        ranges->too_deep += !range.witness;
        return NULL;
    }
    ranges->started += range.witness != NULL;
    ranges->all[ranges->count] = range;
    return &ranges->all[ranges->count++];
}

bool open_ranges_pop(struct open_ranges *ranges, const char *domain, struct open_range *range) {
    if (ranges->too_deep) {
        ranges->too_deep--;
        return false;
    }
    for (uint32_t at = ranges->count; at-- > 0;) {
        if (!ranges->all[at].witness && ranges->all[at].domain == domain) {
            *range = ranges->all[at];
            take_out(ranges, at);
            return true;
        }
    }
    return false;
}

__attribute__((noinline)) static uint32_t learn(struct open_ranges *ranges, uint32_t stack, uint64_t hash) {
    sigset_t signals;
    slow_path_enter(&signals);
    struct profile *catalog = catalog_lock();
    uint32_t known = profile_sizes(catalog).stacks;
    for (uint32_t at = 0; at < ranges->count; at++) {
        uint32_t within =
            profile_intern_stack(catalog, stack, range_names_for_new_stack(catalog, ranges->all[at].frame));
        stack = within == NO_ID ? stack : within;
    }
    catalog_unlock();
    if (stack >= known)
        range_names_note_stack();
    recall_note(&ranges->known, MAX_KNOWN, hash, stack);
    slow_path_leave(&signals);
    return stack;
}

uint32_t open_ranges_append(struct open_ranges *ranges, uint32_t stack) {
    drop_ended(ranges);
    if (!ranges->count)
        return stack;
    uint64_t hash = stack;
    for (uint32_t at = 0; at < ranges->count; at++)
        hash = hash_mix(hash, ranges->all[at].frame);
    uint32_t within = recall_find(&ranges->known, hash);
    return within == NO_ID ? learn(ranges, stack, hash) : within;
}
