// What a call does, told by its name in CUDA's runtime API, in the driver's or in MPI.
#pragma once

#include <stdbool.h>

enum call_role {
    CALL_IGNORED, // cuflame does not time it
    CALL_LAUNCH,  // of a kernel
    CALL_REPLAY,  // of a graph
    CALL_COPY,    // a copy, a memset or a prefetch that is only queued, unless its memory is pageable
    CALL_BLOCKING_COPY,
    CALL_SYNCHRONISE,
    CALL_ALLOCATE, // on the device or the host
    CALL_FREE,
    CALL_ADD_NODE,    // or sets what a node does
    CALL_INSTANTIATE, // or updates an executable graph from another graph
    CALL_MPI,         // waits for other processes, not for the GPU
};

enum call_role call_role_of(const char *name);

static inline bool call_role_queues_work(enum call_role role) {
    return role >= CALL_LAUNCH && role <= CALL_BLOCKING_COPY;
}
