// Later versions of these records only add fields at the end, so the versions of CUPTI 12.0 read them all.
#include "collector/sources/cupti/record_fields.h"

#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/migration.h"

#include <stdio.h>

enum { NAME_SIZE = OPERATION_NAME_SIZE };

static const char *host_memory(uint8_t kind) {
    if (kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
        return " pageable";
    if (kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        return " pinned";
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED || kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC
               ? " managed"
               : "";
}

static const char *name_copy(const CUpti_ActivityMemcpy5 *copy, char name[NAME_SIZE]) {
    static const char *const directions[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN] = "",   [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = " HtoD",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = " DtoH", [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = " HtoA",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = " AtoH", [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = " AtoA",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = " AtoD", [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = " DtoA",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = " DtoD", [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = " HtoH",
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = " PtoP"};
    const char *direction =
        copy->copyKind < sizeof directions / sizeof *directions ? directions[copy->copyKind] : "";
    // One pageable end is enough to make a copy slow.
    bool by_target = !*host_memory(copy->srcKind) || copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    (void)snprintf(name, NAME_SIZE, "memcpy%s%s", direction,
                   host_memory(by_target ? copy->dstKind : copy->srcKind));
    return name;
}

static enum activity direction_of(uint8_t kind) {
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA)
        return ACTIVITY_HTOD;
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || kind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH)
        return ACTIVITY_DTOH;
    return kind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP ? ACTIVITY_PTOP : ACTIVITY_DTOD;
}

// The records of all launched work name these fields alike.
#define LAUNCHED(record)                                                                                   \
    .correlation_id = (record)->correlationId, .device = (record)->deviceId, .stream = (record)->streamId, \
    .start_ns = (record)->start, .end_ns = (record)->end, .graph = (record)->graphId,                      \
    .context = (record)->contextId, .node = (record)->graphId ? (record)->graphNodeId : 0

// It names every field, which spares the compiler a slow way of clearing them all first.
static struct operation of_kernel(const CUpti_ActivityKernel9 *kernel) {
    return (struct operation){
        FRAME_KERNEL,
        ACTIVITY_KERNEL,
        kernel->name ? kernel->name : "unnamed kernel",
        LAUNCHED(kernel),
        .bytes = 0,
        .is_migration = false,
        .address = 0,
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
        .registers = kernel->registersPerThread,
        .shared_bytes = (uint32_t)kernel->staticSharedMemory + (uint32_t)kernel->dynamicSharedMemory,
        .grid_id = kernel->gridId,
        .busy_since_ns = 0};
}

static bool read_migration(const CUpti_ActivityUnifiedMemoryCounter2 *record, char name[NAME_SIZE],
                           struct operation *operation) {
    static const char *const causes[] = {
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_UNKNOWN] = "",
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER] = " on request",
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE] = " on a page fault",
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH] = " prefetched",
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION] = " evicted",
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS] = " on frequent access"};
    bool to_device = record->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    bool to_host = record->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
    (void)snprintf(name, NAME_SIZE, "migration %s%s",
                   to_device ? "HtoD"
                   : to_host ? "DtoH"
                             : "PtoP",
                   record->flags < sizeof causes / sizeof *causes ? causes[record->flags] : "");
    *operation = (struct operation){FRAME_COPY,
                                    to_device ? ACTIVITY_HTOD
                                    : to_host ? ACTIVITY_DTOH
                                              : ACTIVITY_PTOP,
                                    name,
                                    .device = to_host ? record->srcId : record->dstId,
                                    .stream = 0, // the record's is not valid
                                    .start_ns = record->start,
                                    .end_ns = record->end,
                                    .bytes = record->value,
                                    .is_migration = true,
                                    .address = record->address};
    return to_device || to_host ||
           record->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
}

bool operation_of_record(const void *any, char name[NAME_SIZE], struct operation *operation) {
    const CUpti_Activity *record = any;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        *operation = of_kernel((const void *)record);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const CUpti_ActivityMemcpy5 *copy = (const void *)record;
        *operation = (struct operation){FRAME_COPY, direction_of(copy->copyKind), name_copy(copy, name),
                                        LAUNCHED(copy), .bytes = copy->bytes};
        // A pool of managed memory may be older than the recording.
        if (copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ||
            copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED)
            migration_want();
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const CUpti_ActivityMemcpyPtoP4 *copy = (const void *)record;
        (void)snprintf(name, NAME_SIZE, "memcpy PtoP GPU%u to GPU%u", copy->srcDeviceId, copy->dstDeviceId);
        *operation =
            (struct operation){FRAME_COPY, ACTIVITY_PTOP, name, LAUNCHED(copy), .bytes = copy->bytes};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const CUpti_ActivityMemset4 *set = (const void *)record;
        *operation =
            (struct operation){FRAME_MEMSET, ACTIVITY_DTOD, "memset", LAUNCHED(set), .bytes = set->bytes};
    } else {
        return record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER &&
               read_migration((const void *)record, name, operation);
    }
    return true;
}
