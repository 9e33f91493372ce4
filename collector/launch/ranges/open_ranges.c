#include "collector/launch/ranges/open_ranges.h"

#include "base/hash.h"
#include "collector/host/slow_path.h"
#include "collector/launch/ranges/names.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/id_cache.h"

// A thread that passes this starts afresh.
enum { MAX_KNOWN = 1 << 17 };

void open_ranges_init(struct open_ranges *ranges) {
    ranges->count = ranges->started = ranges->too_deep = 0;
    ranges->known = (struct id_cache){0};
}

void open_ranges_free(struct open_ranges *ranges) {
    id_cache_clear(&ranges->known);
}

uint32_t open_ranges_frame(struct open_ranges *ranges, const char *domain, const char *name, uint32_t stack) {
    uint64_t hash = hash_bytes(hash_mix((uintptr_t)domain, stack), name, strnlen(name, MAX_RANGE_NAME));
    uint32_t frame = id_cache_find(&ranges->known, hash);
    if (frame == NO_ID) {
        sigset_t signals;
        slow_path_enter(&signals);
        frame = range_names_frame(domain, name, stack);
        id_cache_note(&ranges->known, MAX_KNOWN, hash, frame);
        slow_path_leave(&signals);
    }
    return frame;
}

static void take_out(struct open_ranges *ranges, uint32_t at) {
    ranges->started -= ranges->all[at].slot_id != NULL;
    ranges->count--;
    memmove(&ranges->all[at], &ranges->all[at + 1], (ranges->count - at) * sizeof *ranges->all);
}

static void drop_ended(struct open_ranges *ranges) {
    for (uint32_t at = ranges->count; ranges->started && at-- > 0;) {
        const struct open_range *range = &ranges->all[at];
        if (range->slot_id && atomic_load_explicit(range->slot_id, memory_order_relaxed) != range->id)
            take_out(ranges, at);
    }
}

static bool is_seen(const struct open_range *range, const struct task *task) {
    bool is_seen = !range->context;
    for (size_t i = 0; i < MAX_TASK_CONTEXTS && !is_seen; i++)
        is_seen = task->contexts[i] == range->context;
    for (size_t i = 0; i < task->inherited_count && !is_seen; i++)
        is_seen =
            memcmp(task->inherited + i * sizeof range->number, &range->number, sizeof range->number) == 0;
    return is_seen;
}

static uint32_t find_seen(const struct open_ranges *ranges, const struct task *task,
                          const struct open_range *seen[MAX_RANGE_DEPTH]) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < ranges->count && count < MAX_RANGE_DEPTH; at++)
        if (!ranges->all[at].is_origin && is_seen(&ranges->all[at], task))
            seen[count++] = &ranges->all[at];
    return count;
}

struct open_range *open_ranges_add(struct open_ranges *ranges, struct open_range range,
                                   const struct task *task) {
    static _Atomic uint64_t last_number;
    drop_ended(ranges);
    const struct open_range *seen[MAX_RANGE_DEPTH];
    uint32_t depth = find_seen(ranges, task, seen);
    uint64_t numbers[MAX_RANGE_DEPTH];
    uint32_t started = 0;
    uint32_t inherited = 0;
    for (uint32_t i = 0; i < depth; i++) {
        started += seen[i]->slot_id != NULL;
        if (seen[i]->context)
            numbers[inherited++] = seen[i]->number;
    }
    if (ranges->too_deep || ranges->count == MAX_OPEN_RANGES || depth == MAX_RANGE_DEPTH ||
        (range.slot_id && started == MAX_RANGE_DEPTH / 2)) {
        ranges->too_deep += !range.slot_id;
        return NULL;
    }
    range.context = task->contexts[0];
    if (range.context && !range.is_origin) {
        numbers[inherited++] = range.number = ++last_number;
        capture_pass_ranges_on(numbers, inherited);
    }
    ranges->started += range.slot_id != NULL;
    ranges->all[ranges->count] = range;
    return &ranges->all[ranges->count++];
}

// Tasks that take turns pop in any order.
bool open_ranges_pop(struct open_ranges *ranges, const char *domain, const void *context,
                     struct open_range *range) {
    if (ranges->too_deep) {
        ranges->too_deep--;
        return false;
    }
    for (int is_any = false; is_any <= true; is_any++) {
        for (uint32_t at = ranges->count; at-- > 0;) {
            const struct open_range *open = &ranges->all[at];
            if (!open->slot_id && open->domain == domain && (is_any || open->context == context)) {
                *range = *open;
                take_out(ranges, at);
                return true;
            }
        }
    }
    return false;
}

// Past the cap a stack gets one frame in place of its ranges, by which the loss is counted.
__attribute__((noinline)) static uint32_t learn(struct open_ranges *ranges,
                                                const struct open_range *const *seen, uint32_t depth,
                                                uint32_t stack, uint64_t hash) {
    sigset_t signals;
    slow_path_enter(&signals);
    struct profile *catalog = catalog_lock();
    uint32_t known = profile_sizes(catalog).stacks;
    uint32_t within = stack;
    for (uint32_t at = 0; at < depth && within != NO_ID; at++)
        within = range_names_have_room() ? profile_intern_stack(catalog, within, seen[at]->frame)
                                         : profile_find_stack(catalog, within, seen[at]->frame);
    if (within == NO_ID)
        within = profile_push_frame(catalog, stack,
                                    (struct frame){OTHER_RANGES, CUT_RANGES, stack, .kind = FRAME_RANGE});
    catalog_unlock();
    stack = within == NO_ID ? stack : within;
    if (stack >= known)
        range_names_note_stack();
    id_cache_note(&ranges->known, MAX_KNOWN, hash, stack);
    slow_path_leave(&signals);
    return stack;
}

uint32_t open_ranges_append(struct open_ranges *ranges, uint32_t stack, const struct task *task) {
    drop_ended(ranges);
    const struct open_range *seen[MAX_RANGE_DEPTH];
    uint32_t depth = find_seen(ranges, task, seen);
    if (!depth)
        return stack;
    uint64_t hash = stack;
    for (uint32_t at = 0; at < depth; at++)
        hash = hash_mix(hash, seen[at]->frame);
    uint32_t within = id_cache_find(&ranges->known, hash);
    return within == NO_ID ? learn(ranges, seen, depth, stack, hash) : within;
}
