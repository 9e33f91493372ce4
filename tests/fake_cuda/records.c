#include "records.h"

#include <string.h>

#define UNFINISHED 0x80000000U

enum { REGISTERS = 16 };

#define COMMON_FIELDS                                                                         \
    .kind = work.kind, .start = work.start_ns, .end = end_ns, .deviceId = work.device,        \
    .correlationId = work.correlation_id, .graphId = work.graph_id, .graphNodeId = work.node, \
    .streamId = work.stream

// The host has no number, and that end of a migration holds garbage.
static CUpti_ActivityUnifiedMemoryCounter2 migration_of(struct work work, uint64_t end_ns) {
    bool to_device = work.copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    return (CUpti_ActivityUnifiedMemoryCounter2){
        .kind = work.kind,
        .counterKind = to_device ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                                 : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        .value = work.bytes,
        .start = work.start_ns,
        .end = end_ns,
        .address = work.address,
        .srcId = to_device ? UINT32_MAX : work.device,
        .dstId = to_device ? work.device : UINT32_MAX,
        .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE};
}

static void fill(struct record *record, struct work work, uint64_t end_ns) {
    if (work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        record->kernel = (CUpti_ActivityKernel9){COMMON_FIELDS,
                                                 .name = work.name,
                                                 .gridX = (int)work.grid[0],
                                                 .gridY = (int)work.grid[1],
                                                 .gridZ = (int)work.grid[2],
                                                 .blockX = (int)work.block[0],
                                                 .blockY = (int)work.block[1],
                                                 .blockZ = (int)work.block[2],
                                                 .dynamicSharedMemory = (int)work.shared_bytes,
                                                 .gridId = work.grid_id,
                                                 .registersPerThread = REGISTERS};
    else if (work.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        record->migration = migration_of(work, end_ns);
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        record->copy = (CUpti_ActivityMemcpy5){COMMON_FIELDS, .bytes = work.bytes, .copyKind = work.copy_kind,
                                               .srcKind = work.source_kind, .dstKind = work.target_kind};
    else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        record->peer =
            (CUpti_ActivityMemcpyPtoP4){COMMON_FIELDS, .bytes = work.bytes, .copyKind = work.copy_kind,
                                        .srcDeviceId = work.device, .dstDeviceId = work.target_device};
    else
        record->set = (CUpti_ActivityMemset4){COMMON_FIELDS, .bytes = work.bytes};
}

// The kind comes last.
static void publish(struct record *record, struct work work, uint64_t end_ns, uint32_t flags) {
    struct record filled = {0};
    fill(&filled, work, end_ns);
    size_t kind = sizeof record->any.kind;
    memcpy((char *)record + kind, (char *)&filled + kind, offsetof(struct record, work) - kind);
    __atomic_store_n((uint32_t *)&record->any.kind, (uint32_t)work.kind | flags, __ATOMIC_RELEASE);
}

void record_begin(struct record *record, const struct work *work) {
    struct work untimed = record->work = *work;
    record->is_final = false;
    untimed.start_ns = 0;
    publish(record, untimed, 0, UNFINISHED);
}

void record_complete(struct record *record, uint64_t now, uint64_t offset) {
    if (record->is_final)
        return;
    struct work work = record->work;
    uint64_t end_ns = work.start_ns + work.duration_ns;
    end_ns = end_ns > now || work.faults ? 0 : end_ns + (work.start_ns ? offset : 0);
    work.start_ns += work.start_ns ? offset : 0;
    record->is_final = true;
    publish(record, work, end_ns, 0);
}
