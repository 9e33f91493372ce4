// Later versions of these records only add fields at the end, so the versions of CUPTI 12.0 read them all.
#include "operation.h"

#include "api.h"

#include <stdio.h>

enum { NAME_SIZE = 64 };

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

static bool translate(const CUpti_Activity *record, char name[NAME_SIZE], struct operation *operation) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        *operation = (struct operation){FRAME_KERNEL,
                                        kernel->name ? kernel->name : "unnamed kernel",
                                        kernel->correlationId,
                                        kernel->deviceId,
                                        kernel->start,
                                        kernel->end,
                                        0,
                                        kernel->graphId != 0};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const CUpti_ActivityMemcpy5 *copy = (const void *)record;
        *operation = (struct operation){FRAME_COPY,     name_copy(copy, name), copy->correlationId,
                                        copy->deviceId, copy->start,           copy->end,
                                        copy->bytes,    copy->graphId != 0};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const CUpti_ActivityMemcpyPtoP4 *copy = (const void *)record;
        (void)snprintf(name, NAME_SIZE, "memcpy PtoP GPU%u to GPU%u", copy->srcDeviceId, copy->dstDeviceId);
        *operation = (struct operation){FRAME_COPY,  name,      copy->correlationId, copy->deviceId,
                                        copy->start, copy->end, copy->bytes,         copy->graphId != 0};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const CUpti_ActivityMemset4 *set = (const void *)record;
        *operation = (struct operation){FRAME_MEMSET, "memset", set->correlationId, set->deviceId,
                                        set->start,   set->end, set->bytes,         set->graphId != 0};
    } else {
        return false;
    }
    return true;
}

void operations_read(uint8_t *records, size_t size, void (*visit)(void *, const struct operation *),
                     void *context) {
    for (CUpti_Activity *record = NULL; size && cupti.next_record(records, size, &record) == CUPTI_SUCCESS;) {
        char name[NAME_SIZE];
        struct operation operation;
        if (translate(record, name, &operation))
            visit(context, &operation);
    }
}
