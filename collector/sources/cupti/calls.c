#include "collector/sources/cupti/calls.h"

#include "base/hash.h"
#include "base/prefix.h"

#include <cupti.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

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

enum form { UNREAD, KERNEL_THEN_GRID, CONFIGURATION_THEN_KERNEL, GRAPH_FIRST, SIZE_THIRD };

static const struct {
    const char *pattern;
    enum form form;
} forms[] = {{"cuLaunch?(Cooperative)Kernel?(_ptsz)", KERNEL_THEN_GRID},
             {"cuLaunchKernelEx?(_ptsz)", CONFIGURATION_THEN_KERNEL},
             {"cuGraphLaunch?(_ptsz)", GRAPH_FIRST},
             {"cudaGraphLaunch_*", GRAPH_FIRST},
             {"cudaMem@(cpy|set)?(Async)_*", SIZE_THIRD},
             {"cuMemcpy?(Async)?(_pt*)", SIZE_THIRD},
             {"cuMemcpy@(HtoD|DtoH|DtoD)?(Async)_v2*", SIZE_THIRD},
             {"cuMemsetD@(8|16|32)@(Async|_v2)*", SIZE_THIRD}};

struct call_kind calls_describe(const char *name) {
    struct call_kind kind = {.role = call_role_of(name)};
    (void)snprintf(kind.name, sizeof kind.name, "%.*s", (int)strcspn(name, "_"), name);
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++)
        if (strcmp(name, effects[i].name) == 0)
            kind.effect = (uint8_t)effects[i].effect;
    for (size_t i = 0; i < sizeof forms / sizeof *forms && call_role_queues_work(kind.role); i++)
        if (fnmatch(forms[i].pattern, name, FNM_EXTMATCH) == 0)
            kind.form = (uint8_t)forms[i].form;
    kind.may_use_managed = kind.effect == MANAGED || fnmatch("cuMem*Prefetch*", name, 0) == 0;
    kind.is_runtime = starts_with(name, "cuda");
    kind.has_stream_per_thread = strstr(name, "_ptsz") != NULL;
    kind.is_pooled = kind.effect == POOLED;
    return kind;
}

static bool set(struct event *event, enum event_kind kind, uint64_t address, uint64_t bytes, uint64_t other) {
    event->kind = (uint8_t)kind;
    event->address = address;
    event->bytes = bytes & INT64_MAX;
    event->other = other;
    return address != 0;
}

static bool read_failure(const struct call *call, struct event *event) {
    const cuMemAlloc_v2_params *plain = call->parameters;
    const cuMemAllocPitch_v2_params *pitched = call->parameters;
    const cuMemCreate_params *create = call->parameters;
    enum effect effect = call->kind->effect;
    if (effect == CREATE && create->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        event->device = (uint8_t)create->prop->location.id;
    else if (effect > MANAGED)
        return false;
    set(event, EVENT_OUT_OF_MEMORY, 0,
        effect == CREATE    ? create->size
        : effect == PITCHED ? pitched->WidthInBytes * pitched->Height
                            : plain->bytesize,
        0);
    return true;
}

bool calls_read_effect(const struct call *call, struct event *event) {
    CUresult result = call->parameters && call->result ? *(const CUresult *)call->result : CUDA_ERROR_UNKNOWN;
    if (result != CUDA_SUCCESS)
        return result == CUDA_ERROR_OUT_OF_MEMORY && read_failure(call, event);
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

static uint64_t roughly(const void *what, uint64_t size) {
    return hash_mix((uintptr_t)what, (uint64_t)__builtin_clzll(size | 1));
}

uint64_t calls_class_key(const struct call *call) {
    const cuLaunchKernel_params *plain = call->parameters;
    const cuLaunchKernelEx_params *extended = call->parameters;
    enum form form = call->parameters ? call->kind->form : UNREAD;
    if (form == KERNEL_THEN_GRID)
        return roughly(plain->f, (uint64_t)plain->gridDimX * plain->gridDimY * plain->gridDimZ);
    const CUlaunchConfig *grid = form == CONFIGURATION_THEN_KERNEL ? extended->config : NULL;
    if (grid)
        return roughly(extended->f, (uint64_t)grid->gridDimX * grid->gridDimY * grid->gridDimZ);
    if (form == SIZE_THIRD)
        return roughly(call->kind, ((const cuMemcpy_params *)call->parameters)->ByteCount);
    return hash_mix((uintptr_t)call->kind, calls_graph(call));
}

void *calls_kernel(const struct call *call) {
    enum form form = call->parameters ? call->kind->form : UNREAD;
    if (form == KERNEL_THEN_GRID)
        return ((const cuLaunchKernel_params *)call->parameters)->f;
    return form == CONFIGURATION_THEN_KERNEL ? ((const cuLaunchKernelEx_params *)call->parameters)->f : NULL;
}

uintptr_t calls_graph(const struct call *call) {
    bool has_graph = call->kind->form == GRAPH_FIRST && call->parameters;
    return has_graph ? (uintptr_t)((const cuGraphLaunch_params *)call->parameters)->hGraph : 0;
}

void *calls_stream(const struct call *call) {
    CUstream stream = NULL;
    if (call->kind->form == GRAPH_FIRST)
        stream = ((const cuGraphLaunch_params *)call->parameters)->hStream;
    else if (call->kind->form == KERNEL_THEN_GRID)
        stream = ((const cuLaunchKernel_params *)call->parameters)->hStream;
    else
        stream = ((const cuLaunchKernelEx_params *)call->parameters)->config->hStream;
    return !stream && call->kind->has_stream_per_thread ? CU_STREAM_PER_THREAD : stream;
}

struct graph_update calls_graph_update(const struct call *call) {
    const cuGraphExecUpdate_v2_params *update = call->parameters;
    bool has_updated = strcmp(call->kind->name, "cuGraphExecUpdate") == 0 && update && call->result &&
                       *(const CUresult *)call->result == CUDA_SUCCESS;
    return has_updated ? (struct graph_update){(uintptr_t)update->hGraphExec, (uintptr_t)update->hGraph}
                       : (struct graph_update){0};
}

bool calls_has_launched(const struct call *call) {
    return call->kind->form != UNREAD && call->kind->form != SIZE_THIRD && call->result &&
           *(const CUresult *)call->result == CUDA_SUCCESS;
}
