#include "collector/join/memory.h"

enum { MAX_HELD = 1 << 19, MIN_ROWS_TO_TIDY = 4096 };

// Addresses, handles and mappings are looked up apart.
enum space { ADDRESSES, HANDLES, MAPPINGS };

struct block {
    uint64_t address, space; // the key
    int64_t bytes;           // 0 if the row is free
    int64_t since_ns;
    uint64_t other; // an address's context, or a mapping's handle
    struct holder holder;
    uint32_t mappings; // physical memory lasts until it is both released and unmapped
    uint8_t device;
    bool released, is_managed;
};

void memory_init(struct memory *memory, struct profile *profile) {
    memory->profile = profile;
    table_init(&memory->blocks, offsetof(struct block, bytes), sizeof(struct block), NO_ID);
}

void memory_free(struct memory *memory) {
    table_clear(&memory->blocks);
}

// NULL unless it is held.
static struct block *find(const struct memory *memory, enum space space, uint64_t address) {
    uint32_t row = table_find(&memory->blocks, &(struct block){.address = address, .space = space});
    struct block *block = row == NO_ID ? NULL : table_row(&memory->blocks, row);
    return block && block->bytes ? block : NULL;
}

static void count(struct memory *memory, const struct block *block, int64_t time_ns, int64_t allocated,
                  int64_t change) {
    struct sample sample = {profile_bucket_at(memory->profile, time_ns, 0), block->holder.stack,
                            block->holder.labels,
                            .values = {[METRIC_ALLOC] = allocated, [METRIC_LIVE] = change}};
    if (profile_add_sample(memory->profile, &sample) < 0)
        (void)profile_add_loss(memory->profile, LOSS_UNTRACKED, 1);
    int64_t *level = &memory->levels[block->device];
    (void)profile_add_point(memory->profile,
                            (struct point){SERIES_PEAK_MEMORY, sample.bucket, block->holder.gpu_labels, 0,
                                           *level + (change > 0 ? change : 0)});
    *level += change;
}

static void drop(struct memory *memory, struct block *block, int64_t time_ns) {
    if (block->space != MAPPINGS)
        count(memory, block, time_ns, 0, -block->bytes);
    for (size_t i = 0; block->is_managed && i < memory->managed_count; i++)
        if (memory->managed[i].address == block->address && !memory->managed[i].end_ns)
            memory->managed[i].end_ns = time_ns;
    block->bytes = 0;
    memory->held--;
}

static void forget_free_rows(struct memory *memory) {
    struct table kept;
    table_init(&kept, memory->blocks.key_size, memory->blocks.row_size, NO_ID);
    if (!table_reserve(&kept, memory->held))
        return;
    for (uint32_t row = 0; row < memory->blocks.count; row++) {
        const struct block *block = table_row(&memory->blocks, row);
        if (block->bytes)
            *(struct block *)table_row(&kept, table_intern(&kept, block)) = *block;
    }
    table_clear(&memory->blocks);
    memory->blocks = kept;
}

// What had the address before is gone, though its free was not seen or is yet to be reported.
static bool hold(struct memory *memory, const struct block *block) {
    struct block *old = find(memory, (enum space)block->space, block->address);
    if (old)
        drop(memory, old, block->since_ns);
    if (memory->blocks.count >= MIN_ROWS_TO_TIDY && memory->blocks.count / 2 > memory->held)
        forget_free_rows(memory);
    uint32_t row = memory->held < MAX_HELD ? table_intern(&memory->blocks, block) : NO_ID;
    if (row == NO_ID) {
        (void)profile_add_loss(memory->profile, LOSS_UNTRACKED, 1);
        return false;
    }
    *(struct block *)table_row(&memory->blocks, row) = *block;
    memory->held++;
    return true;
}

// Migrations are reported late, so a freed allocation stays until its place is needed.
static void note_managed(struct memory *memory, const struct event *event) {
    struct managed *place =
        memory->managed_count < MAX_MANAGED ? &memory->managed[memory->managed_count++] : NULL;
    bool is_full = !place;
    for (struct managed *at = memory->managed; is_full && at < memory->managed + MAX_MANAGED; at++)
        if (at->end_ns && (!place || at->end_ns < place->end_ns))
            place = at;
    if (place)
        *place = (struct managed){event->address, event->bytes, event->start_ns, 0, event->site};
    else
        (void)profile_add_loss(memory->profile, LOSS_UNTRACKED, 1);
}

void memory_allocate(struct memory *memory, const struct event *event, struct holder holder) {
    struct block block = {event->address,
                          event->kind == EVENT_CREATE ? HANDLES : ADDRESSES,
                          (int64_t)event->bytes,
                          event->end_ns,
                          event->other,
                          holder,
                          .device = event->device,
                          .is_managed = event->kind == EVENT_ALLOCATE_MANAGED};
    if (!block.bytes)
        return;
    count(memory, &block, event->end_ns, block.bytes, hold(memory, &block) ? block.bytes : 0);
    if (block.is_managed)
        note_managed(memory, event);
}

static void drop_if_unused(struct memory *memory, struct block *physical, int64_t time_ns) {
    if (physical && physical->released && !physical->mappings)
        drop(memory, physical, time_ns);
}

static void map(struct memory *memory, const struct event *event) {
    struct block mapping = {event->address, MAPPINGS, (int64_t)event->bytes, event->end_ns,
                            .other = event->other};
    struct block *physical =
        mapping.bytes && hold(memory, &mapping) ? find(memory, HANDLES, event->other) : NULL;
    if (physical)
        physical->mappings++;
}

// One call may unmap several neighbours.
static void unmap(struct memory *memory, const struct event *event) {
    for (uint64_t at = event->address; at - event->address < event->bytes;) {
        struct block *mapping = find(memory, MAPPINGS, at);
        if (!mapping)
            return;
        at += (uint64_t)mapping->bytes;
        drop(memory, mapping, event->end_ns);
        struct block *physical = find(memory, HANDLES, mapping->other);
        if (physical && physical->mappings)
            physical->mappings--;
        drop_if_unused(memory, physical, event->end_ns);
    }
}

void memory_change(struct memory *memory, const struct event *event) {
    struct block *block = find(memory, event->kind == EVENT_RELEASE ? HANDLES : ADDRESSES, event->address);
    // Another thread may have got the address again before the free was reported.
    block = block && block->since_ns <= event->start_ns ? block : NULL;
    if (event->kind == EVENT_FREE && block) {
        drop(memory, block, event->end_ns);
    } else if (event->kind == EVENT_RELEASE && block) {
        block->released = true;
        drop_if_unused(memory, block, event->end_ns);
    } else if (event->kind == EVENT_MAP) {
        map(memory, event);
    } else if (event->kind == EVENT_UNMAP) {
        unmap(memory, event);
    }
    for (uint32_t row = 0; event->kind == EVENT_CONTEXT_END && row < memory->blocks.count; row++) {
        block = table_row(&memory->blocks, row);
        if (block->bytes && block->space == ADDRESSES && block->other == event->other)
            drop(memory, block, event->end_ns);
    }
}

const struct managed *memory_find_managed(struct memory *memory, uint64_t address, int64_t time_ns) {
    for (size_t tried = 0; tried < memory->managed_count; tried++) {
        size_t at = (memory->last_found + tried) % memory->managed_count;
        const struct managed *managed = &memory->managed[at];
        if (address - managed->address < managed->bytes && time_ns >= managed->start_ns &&
            (!managed->end_ns || time_ns <= managed->end_ns)) {
            memory->last_found = at;
            return managed;
        }
    }
    return NULL;
}
