#include "stackmerge/rules/call_role.h"

#include "base/prefix.h"

#include <fnmatch.h>

// By name rather than by id, so that calls newer than our headers are covered. The first match holds.
static const struct {
    const char *pattern; // without "cu" or "cuda"
    enum call_role role;
} roles[] = {
    {"LaunchHostFunc*", CALL_IGNORED},
    {"Launch*", CALL_LAUNCH},
    {"GraphLaunch*", CALL_REPLAY},
    {"Memcpy*Async*", CALL_COPY},
    {"Memcpy*", CALL_BLOCKING_COPY},
    {"Memset*", CALL_COPY},
    {"Mem*Prefetch*", CALL_COPY},
    {"*Synchronize*", CALL_SYNCHRONISE},
    {"Malloc*", CALL_ALLOCATE},
    {"MemAlloc*", CALL_ALLOCATE},
    {"*HostAlloc*", CALL_ALLOCATE},
    {"*HostRegister*", CALL_ALLOCATE},
    {"MemCreate*", CALL_ALLOCATE},
    {"MemMap*", CALL_ALLOCATE},
    {"*Array*Create*", CALL_ALLOCATE},
    {"Free*", CALL_FREE},
    {"MemFree*", CALL_FREE},
    {"*HostUnregister*", CALL_FREE},
    {"MemRelease*", CALL_FREE},
    {"MemUnmap*", CALL_FREE},
    {"MemPoolTrimTo*", CALL_FREE},
    {"*ArrayDestroy*", CALL_FREE},
    {"GraphAdd*Node*", CALL_ADD_NODE},
    {"GraphInstantiate*", CALL_INSTANTIATE},
    {"GraphExecUpdate*", CALL_INSTANTIATE},
    {"GraphExecChildGraphNodeSetParams*", CALL_INSTANTIATE},
    {"Graph*NodeSetParams*", CALL_ADD_NODE},
};

enum call_role call_role_of(const char *name) {
    if (starts_with(name, "MPI_"))
        return CALL_MPI;
    if (!starts_with(name, "cu"))
        return CALL_IGNORED;
    name += strlen(starts_with(name, "cuda") ? "cuda" : "cu");
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        if (fnmatch(roles[i].pattern, name, 0) == 0)
            return roles[i].role;
    return CALL_IGNORED;
}
