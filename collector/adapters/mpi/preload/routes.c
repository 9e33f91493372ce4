#include "collector/adapters/mpi/preload/routes.h"

#include "collector/host/loaded_objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

void *routes_recall(const struct routes *routes, const void *caller) {
    for (const struct route *route = routes->newest; route; route = route->older)
        if ((uintptr_t)caller >= route->start && (uintptr_t)caller < route->end)
            return route->target;
    return NULL;
}

// NULL for the program itself, and for generated code.
static void *open_library_at(const void *address) {
    struct object object;
    return objects_find(address, &object) && *object.path ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD)
                                                          : NULL;
}

// RTLD_NEXT does not see a library that was opened with RTLD_LOCAL, as Python opens its modules.
static void *find_next(const char *symbol, const void *caller) {
    void *next = dlsym(RTLD_NEXT, symbol);
    void *library = next ? NULL : open_library_at(caller);
    if (library) {
        next = dlsym(library, symbol);
        dlclose(library);
    }
    return next && !objects_is_ours(next) ? next : objects_find_definition(symbol);
}

static void *prefer_pmpi(const char *symbol, void *next) {
    char twin[64];
    (void)snprintf(twin, sizeof twin, "%c%s", *symbol == 'M' ? 'P' : 'p', symbol);
    void *library = open_library_at(next);
    void *entry = library ? dlsym(library, twin) : NULL;
    struct object object;
    return entry && objects_find(next, &object) && object_holds(&object, entry) ? entry : next;
}

void *routes_learn(struct routes *routes, const char *symbol, const void *caller) {
    void *next = find_next(symbol, caller);
    void *target = next ? prefer_pmpi(symbol, next) : NULL;
    struct route *route = target ? malloc(sizeof *route) : NULL;
    if (!route)
        return target;
    struct object object;
    if (!objects_find(caller, &object))
        object = (struct object){.start = (uintptr_t)caller, .end = (uintptr_t)caller + 1};
    *route = (struct route){object.start, object.end, target, routes->newest};
    while (!atomic_compare_exchange_weak(&routes->newest, &route->older, route))
        continue;
    return target; // NOLINT(clang-analyzer-unix.Malloc): the list holds it
}
