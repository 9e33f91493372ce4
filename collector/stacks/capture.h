// The calling thread's whole stack, native and Python frames in the order of their calls, as one id; and its
// labels, as another.
#pragma once

#include "collector/stacks/catalog.h"
#include "collector/stacks/python/task.h"

// One thread's caches. Only that thread may use it.
struct capture;

// Opens libunwind and looks for Python; capture_site needs that. Safe to call again.
void capture_init(void);
// Returns NULL without memory.
struct capture *capture_new(void);
void capture_free(struct capture *capture);
// Puts the thread's stack and labels on top of `base`. The stack ends in a frame for `call`, unless that is
// NULL, and is [other] if the catalog is full.
struct site capture_site(struct capture *capture, struct site base, const char *call);
// Names the MPI call that the thread is in, for the stacks that pass through it. NULL if there is none.
void capture_set_mpi_call(struct capture *capture, const char *call);
// Whether any stack so far went through PyTorch's Python module.
bool capture_has_met_torch(const struct capture *capture);
// The Python task of the latest capture_site; the second looks anew. The thread must have stayed in C since.
struct python_task *capture_task(struct capture *capture);
struct python_task *capture_find_task(struct capture *capture);
