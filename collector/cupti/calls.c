#include "calls.h"

#include "prefix.h"

#include <cupti.h>
#include <stdio.h>

// The forms of one of these begin with the same parameters.
enum effect { NONE, PLAIN, PITCHED, POOLED, MANAGED, FREE, CREATE, RELEASE, MAP, UNMAP };

static const struct {
    const char *name;
    enum effect effect;
} effects[] = {{"cuMemAlloc_v2", PLAIN},
               {"cuMemAllocPitch_v2", PITCHED},
               {"cuMemAllocAsync", POOLED},
               {"cuMemAllocAsync_ptsz", POOLED},
               {"cuMemAllocFromPoolAsync", POOLED},
               {"cuMemAllocFromPoolAsync_ptsz", POOLED},
               {"cuMemAllocManaged", MANAGED},
               {"cuMemFree_v2", FREE},
               {"cuMemFreeAsync", FREE},
               {"cuMemFreeAsync_ptsz", FREE},
               {"cuMemCreate", CREATE},
               {"cuMemRelease", RELEASE},
               {"cuMemMap", MAP},
               {"cuMemUnmap", UNMAP}};

struct call_kind calls_describe(const char *name) {
    struct call_kind kind = {.role = call_role_of(name)};
    (void)snprintf(kind.name, sizeof kind.name, "%.*s", (int)strcspn(name, "_"), name);
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++)
        if (strcmp(name, effects[i].name) == 0)
            kind.effect = (uint8_t)effects[i].effect;
    kind.may_use_managed = kind.effect == MANAGED || starts_with(name, "cuMemPrefetch");
    return kind;
}

static bool set(struct event *event, enum event_kind kind, uint64_t address, uint64_t bytes, uint64_t other) {
    event->kind = (uint8_t)kind;
    event->address = address;
    event->bytes = bytes & INT64_MAX;
    event->other = other;
    return address != 0;
}

bool calls_read_effect(const struct call *call, struct event *event) {
    if (!call->parameters || !call->result || *(const CUresult *)call->result != CUDA_SUCCESS)
        return false;
    const cuMemAlloc_v2_params *plain = call->parameters;
    const cuMemAllocPitch_v2_params *pitched = call->parameters;
    const cuMemCreate_params *create = call->parameters;
    const cuMemMap_params *map = call->parameters;
    uintptr_t context = (uintptr_t)call->context;
    switch ((enum effect)call->kind->effect) {
    case PLAIN:
        return set(event, EVENT_ALLOCATE, *plain->dptr, plain->bytesize, context);
    case PITCHED:
        return set(event, EVENT_ALLOCATE, *pitched->dptr, *pitched->pPitch * pitched->Height, context);
    case POOLED: // a pool outlasts the context
        return set(event, EVENT_ALLOCATE, *plain->dptr, plain->bytesize, 0);
    case MANAGED:
        return set(event, EVENT_ALLOCATE_MANAGED, *plain->dptr, plain->bytesize, context);
    case FREE:
        return set(event, EVENT_FREE, ((const cuMemFree_v2_params *)call->parameters)->dptr, 0, 0);
    case CREATE:
        event->device = (uint8_t)create->prop->location.id;
        return create->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
               set(event, EVENT_CREATE, *create->handle, create->size, 0);
    case RELEASE:
        return set(event, EVENT_RELEASE, ((const cuMemRelease_params *)call->parameters)->handle, 0, 0);
    case MAP:
        return set(event, EVENT_MAP, map->ptr, map->size, map->handle);
    case UNMAP:
        return set(event, EVENT_UNMAP, map->ptr, map->size, 0);
    default:
        return false;
    }
}
