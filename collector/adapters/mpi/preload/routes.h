// Where an intercepted call is forwarded: to the PMPI entry in its own spelling. If the loader would have
// bound the caller to another tool's wrapper, or to a serial stub for MPI, it goes there. Two libraries may
// have an MPI each, so there is a route for each one that calls.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct route {
    uintptr_t start, end; // of the code that takes it
    void *target;
    const struct route *older;
};

// The routes of one symbol. All zero to begin with.
struct routes {
    const struct route *_Atomic newest;
};

// NULL if the calling library has no route yet. Takes no lock.
void *routes_recall(const struct routes *routes, const void *caller);
// NULL if only we define the symbol. The library that it leads to stays loaded for good.
void *routes_learn(struct routes *routes, const char *symbol, const void *caller);
