#include "collector/join/memory/memory.h"

#include "collector/launch/memory_events.h"
#include "collector/stacks/catalog.h"

#include <sys/param.h>

void memory_init(struct memory *memory, struct profile *profile, struct gpus *gpus,
                 struct stack_resolver *resolver) {
    memory->profile = profile;
    memory->gpus = gpus;
    memory->resolver = resolver;
    holders_init(&memory->holders, profile);
    blocks_init(&memory->blocks);
}

void memory_free(struct memory *memory) {
    holders_free(&memory->holders);
    blocks_free(&memory->blocks);
}

static struct holder_key key_of(struct memory *memory, uint32_t stack, uint16_t labels, uint8_t device) {
    bool is_call = stack != NO_ID && profile_leaf(memory->profile, stack)->kind == FRAME_CALL;
    return (struct holder_key){is_call ? stack : profile_other_stack(memory->profile, FRAME_CALL),
                               gpus_labels(memory->gpus, labels & LABELS_ID, device), device};
}

static struct holder_key key_under(struct memory *memory, const char *marker, const struct event *event) {
    uint32_t stack = profile_push_frame(
        memory->profile, profile_push_marker(memory->profile, ROOT_STACK, marker),
        (struct frame){event->pool ? pool_infos[event->pool].call : "cuMemAlloc", "", .kind = FRAME_CALL});
    return key_of(memory, stack, NO_LABELS, event->device);
}

static struct holder_key key_of_event(struct memory *memory, const struct event *event) {
    if (event->site.stack == PAUSED_ALLOCATION || event->site.stack == SMALL_ALLOCATION)
        return key_under(
            memory, event->site.stack == SMALL_ALLOCATION ? MARKER_SMALL_MEMORY : MARKER_UNRECORDED_MEMORY,
            event);
    return key_of(memory, stack_resolver_site(memory->resolver, event->site), event->site.labels,
                  event->device);
}

static uint32_t holder_of(struct memory *memory, struct holder_key key) {
    return holders_find(&memory->holders, key, gpus_labels(memory->gpus, NO_LABELS, key.device));
}

static uint32_t remainder_of(struct memory *memory, const char *marker, const struct event *event) {
    return holder_of(memory, key_under(memory, marker, event));
}

static void count(struct memory *memory, const struct block *block, int64_t change) {
    struct pool_totals *pools = memory->by_gpu[block->device].pools;
    if (block->space > POOL_SPACES)
        pools[block->space - POOL_SPACES].used += change;
    else
        holders_reserve(&memory->holders, block->holder, change);
    pools[block->grown_pool].reserved += change;
    holders_use(&memory->holders, block->holder, block->is_used ? change : 0);
}

static void drop(struct memory *memory, struct block *block) {
    if (block->space != MAPPINGS)
        count(memory, block, -block->bytes);
    if (block->is_managed)
        managed_end(&memory->managed, block->address, memory->holders.now_ns);
    blocks_remove(&memory->blocks, block);
}

// What had the address before is gone, though its free was not seen or is yet to be reported.
static bool hold(struct memory *memory, const struct block *block) {
    struct block *old = blocks_find(&memory->blocks, block->space, block->address);
    if (old)
        drop(memory, old);
    bool is_held = blocks_add(&memory->blocks, block);
    (void)profile_add_loss(memory->profile, LOSS_UNTRACKED, !is_held);
    return is_held;
}

static void allocate(struct memory *memory, const struct event *event, struct block block) {
    struct holder_key key = key_of_event(memory, event);
    // Beside a pool's blocks, a library's handles and buffers would keep the peak from being the pool's own.
    struct allocator allocator =
        event->pool ? (struct allocator){0} : stack_resolver_allocator(memory->resolver);
    block.grown_pool = memory_events_have_hook(allocator.pool) ? allocator.pool : event->grown_pool;
    block.is_used = !block.grown_pool && !(allocator.is_library && memory_events_have_any_hook());
    block.holder = holder_of(memory, key);
    holders_count_allocation(&memory->holders, block.holder, block.is_used ? block.bytes : 0,
                             event->pool && block.is_used);
    out_of_memory_note_allocation(&memory->by_gpu[event->device].error, &memory->holders, key.stack);
    if (hold(memory, &block)) {
        count(memory, &block, block.bytes);
    } else if (event->pool) {
        block.holder = remainder_of(memory, MARKER_UNTRACKED_MEMORY, event);
        memory->by_gpu[event->device].pools[event->pool].untracked += block.bytes;
        count(memory, &block, block.bytes);
    }
    if (block.is_managed && !managed_add(&memory->managed, event))
        (void)profile_add_loss(memory->profile, LOSS_UNTRACKED, 1);
}

// What the pool says it has beyond our blocks is older than the recording. `change` is about to be counted.
static void reconcile(struct memory *memory, const struct event *event, int64_t change) {
    struct pool_totals *pool = &memory->by_gpu[event->device].pools[event->pool];
    int64_t used = event->pool_used < 0 ? 0 : MAX(event->pool_used - change - pool->used, -pool->older_used);
    int64_t reserved =
        event->pool_reserved < 0 ? 0 : MAX(event->pool_reserved - pool->reserved, -pool->older_reserved);
    // Later on a segment is missed only in a pause. vLLM gives segments back without telling their pool.
    if (pool->has_told_reserved && event->site.stack != PAUSED_ALLOCATION)
        reserved = MIN(reserved, 0);
    pool->has_told_reserved = pool->has_told_reserved || event->pool_reserved >= 0;
    if (!used && !reserved)
        return;
    uint32_t older = remainder_of(memory, MARKER_UNRECORDED_MEMORY, event);
    holders_reserve(&memory->holders, older, reserved);
    holders_use(&memory->holders, older, used);
    pool->used += used;
    pool->older_used += used;
    pool->reserved += reserved;
    pool->older_reserved += reserved;
}

// A hook that comes while its pool grows misses that block, and its segment then stands for it. A MemPool of
// PyTorch's may have its segments from RMM's pool.
static bool find_missed_segment(struct memory *memory, const struct event *event) {
    struct block *segment =
        event->pool == POOL_PYTORCH && memory_events_have_hook(POOL_RMM)
            ? blocks_find(&memory->blocks, POOL_SPACES + (unsigned)POOL_RMM, event->address)
            : NULL;
    segment = segment ? segment : blocks_find(&memory->blocks, ADDRESSES, event->address);
    if (!segment || !segment->is_used || segment->device != event->device)
        return false;
    holders_use(&memory->holders, segment->holder, -segment->bytes);
    memory->by_gpu[event->device].pools[event->pool].reserved += segment->bytes;
    segment->is_used = false;
    segment->grown_pool = event->pool;
    return true;
}

static void free_from_pool(struct memory *memory, const struct event *event) {
    struct pool_totals *pool = &memory->by_gpu[event->device].pools[event->pool];
    struct block *block = blocks_find(&memory->blocks, POOL_SPACES + event->pool, event->address);
    int64_t bytes = (int64_t)event->bytes;
    if (block) {
        drop(memory, block);
    } else if (pool->untracked >= bytes) {
        holders_use(&memory->holders, remainder_of(memory, MARKER_UNTRACKED_MEMORY, event), -bytes);
        pool->untracked -= bytes;
        pool->used -= bytes;
    } else if (!find_missed_segment(memory, event)) {
        uint32_t older = remainder_of(memory, MARKER_UNRECORDED_MEMORY, event);
        int64_t known = MIN(pool->older_used, bytes);
        if (known < bytes)
            holders_discover(&memory->holders, older, bytes - known);
        holders_use(&memory->holders, older, -bytes);
        pool->older_used -= known;
        pool->used -= known;
    }
}

static void drop_if_unused(struct memory *memory, struct block *physical) {
    if (physical && physical->is_released && !physical->mappings)
        drop(memory, physical);
}

static void map(struct memory *memory, const struct event *event) {
    struct block mapping = {event->address,        MAPPINGS,      NO_ID,
                            (int64_t)event->bytes, event->end_ns, .other = event->other};
    struct block *physical =
        mapping.bytes && hold(memory, &mapping) ? blocks_find(&memory->blocks, HANDLES, event->other) : NULL;
    if (physical)
        physical->mappings++;
}

// One call may unmap several neighbours.
static void unmap(struct memory *memory, const struct event *event) {
    for (uint64_t at = event->address; at - event->address < event->bytes;) {
        struct block *mapping = blocks_find(&memory->blocks, MAPPINGS, at);
        if (!mapping)
            return;
        at += (uint64_t)mapping->bytes;
        drop(memory, mapping);
        struct block *physical = blocks_find(&memory->blocks, HANDLES, mapping->other);
        if (physical && physical->mappings)
            physical->mappings--;
        drop_if_unused(memory, physical);
    }
}

// CuPy does not report the free of an array that has outlived its pool. It gives a segment back then only if
// that was all of it.
static void drop_orphan(struct memory *memory, const struct block *segment) {
    struct block *orphan = blocks_find(&memory->blocks, POOL_SPACES + segment->grown_pool, segment->address);
    if (segment->grown_pool && orphan)
        drop(memory, orphan);
}

static void change_in_driver(struct memory *memory, const struct event *event) {
    struct block *block =
        blocks_find(&memory->blocks, event->kind == EVENT_RELEASE ? HANDLES : ADDRESSES, event->address);
    // Another thread may have got the address again before the free was reported.
    block = block && block->since_ns <= event->start_ns ? block : NULL;
    if (event->kind == EVENT_FREE && block) {
        drop_orphan(memory, block);
        drop(memory, block);
    } else if (event->kind == EVENT_RELEASE && block) {
        block->is_released = true;
        drop_if_unused(memory, block);
    } else if (event->kind == EVENT_MAP) {
        map(memory, event);
    } else if (event->kind == EVENT_UNMAP) {
        unmap(memory, event);
    }
    for (uint32_t row = 0; event->kind == EVENT_CONTEXT_END && row < memory->blocks.table.count; row++) {
        block = table_row(&memory->blocks.table, row);
        if (block->bytes && block->space == ADDRESSES && block->other == event->other)
            drop(memory, block);
    }
}

// A pool that fails to grow frees its cache and tries again, and says itself when it gives up.
static bool note_failure(struct memory *memory, const struct event *event) {
    struct holder_key asker = key_of_event(memory, event);
    if (event->grown_pool ||
        (!event->pool && memory_events_have_hook(stack_resolver_allocator(memory->resolver).pool)))
        return false;
    struct gpu_memory *gpu = &memory->by_gpu[event->device];
    const struct pool_totals *pool = &gpu->pools[event->pool];
    int64_t reserved = event->pool_reserved < 0 ? pool->reserved : event->pool_reserved;
    out_of_memory_note(&gpu->error, &memory->holders, event, asker,
                       event->pool && gpu->is_known ? reserved - pool->used : 0,
                       gpus_specs(memory->gpus, event->device).memory);
    return true;
}

// A job with a pool keeps nearly all its memory there, so the pool's total makes the peak whole.
static void note_whether_partial(struct memory *memory, const struct event *event) {
    struct gpu_memory *gpu = &memory->by_gpu[event->device];
    gpu->is_known = gpu->is_known || !memory->began_late || (event->pool && event->pool_used >= 0);
    if (gpu->is_partial != gpu->is_known)
        return;
    struct holder_key key =
        key_under(memory, MARKER_UNRECORDED_MEMORY, &(struct event){.device = event->device});
    struct sparse_value change = {METRIC_PARTIAL_PEAK, 0, gpu->is_known ? -1 : 1};
    struct sample sample = {profile_bucket_at(memory->profile, memory->holders.now_ns, 0),
                            key.stack,
                            key.labels,
                            key.stack,
                            .sparse = &change,
                            .sparse_count = 1};
    gpu->is_partial ^= profile_add_sample(memory->profile, &sample) == 0;
}

static bool asks_or_is_of_pool(const struct event *event) {
    return event->pool || event->kind == EVENT_ALLOCATE || event->kind == EVENT_ALLOCATE_MANAGED ||
           event->kind == EVENT_CREATE || event->kind == EVENT_OUT_OF_MEMORY;
}

bool memory_take_event(struct memory *memory, const struct event *event) {
    holders_set_time(&memory->holders, event->end_ns);
    if (!asks_or_is_of_pool(event)) {
        change_in_driver(memory, event);
        return false;
    }
    if (event->device >= MAX_GPUS || !event->bytes) {
        (void)profile_add_loss(memory->profile, LOSS_UNTRACKED, event->bytes != 0);
        return false;
    }
    note_whether_partial(memory, event);
    struct block block = {event->address,
                          event->kind == EVENT_CREATE ? HANDLES : ADDRESSES,
                          NO_ID,
                          (int64_t)event->bytes,
                          event->end_ns,
                          event->other,
                          .device = event->device,
                          .is_managed = event->kind == EVENT_ALLOCATE_MANAGED};
    if (event->kind == EVENT_POOL_ALLOCATE) {
        block.space = POOL_SPACES + event->pool;
        find_missed_segment(memory, event);
    }
    if (event->pool)
        reconcile(memory, event,
                  event->kind == EVENT_POOL_ALLOCATE ? block.bytes
                  : event->kind == EVENT_POOL_FREE   ? -block.bytes
                                                     : 0);
    if (event->kind == EVENT_OUT_OF_MEMORY)
        return note_failure(memory, event);
    if (event->kind == EVENT_POOL_FREE)
        free_from_pool(memory, event);
    else
        allocate(memory, event, block);
    return false;
}

void memory_note_launch(struct memory *memory, const struct event *launch) {
    memory->holders.gpus[launch->device].launches += launch->sampling.weight;
    out_of_memory_note_launch(&memory->by_gpu[launch->device].error, &memory->holders, launch);
}

void memory_note_success(struct memory *memory) {
    for (size_t device = 0; device < MAX_GPUS; device++)
        out_of_memory_survive(&memory->by_gpu[device].error, &memory->holders);
}
