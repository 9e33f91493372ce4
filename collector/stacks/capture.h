// The calling thread's whole stack, native frames and its runtime's in the order of their calls, as one id;
// and its labels, as another.
#pragma once

#include "collector/stacks/catalog.h"
#include "collector/stacks/runtime.h"

// One thread's caches. Only that thread may use it.
struct capture;

// Opens libunwind and looks for the runtimes, a list that ends in NULL; capture_site needs that. `on_library`
// gets the name of the file of each native frame in a new stack, on the slow path. Safe to call again.
void capture_init(const struct runtime *const *runtimes, void (*on_library)(const char *name));
// NULL until one is found.
const struct runtime *capture_runtime(void);
// Returns NULL without memory.
struct capture *capture_new(void);
void capture_free(struct capture *capture);
// Puts the thread's stack and labels on top of `base`. The stack ends in a frame for `call`, unless that is
// NULL, and is [other] if the catalog is full.
struct site capture_site(struct capture *capture, struct site base, const char *call);
// Names the call that a preloaded library of cuflame's is passing on, for the stacks within it. NULL if there
// is none.
void capture_set_forwarded_call(struct capture *capture, const char *call);
// The task of the latest capture_site; the second looks anew. The thread must have stayed in C since.
struct task *capture_task(struct capture *capture);
struct task *capture_find_task(struct capture *capture);
// As a runtime's pass_on. Look for the task anew afterwards.
void capture_pass_ranges_on(const uint64_t *numbers, size_t count);
