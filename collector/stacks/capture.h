// The calling thread's whole stack, native frames and its runtime's in the order of their calls, as one id;
// and its labels, as another.
#pragma once

#include "collector/stacks/insertion.h"
#include "collector/stacks/runtime.h"

// One thread's caches. Only that thread may use it.
struct capture;

// A framework's part in a stack: what it inserts among the runtime's frames.
struct annotator {
    // Of what that depends on, besides the frames' lines. As quick and as safe as a runtime's walk.
    uint64_t (*hash)(const struct runtime_stack *stack);
    // On the slow path, once for each stack, origin and hash. Returns how many there are, outermost first.
    size_t (*annotate)(const struct runtime_stack *stack, uint32_t stack_id, uint32_t origin,
                       struct runtime_names *names, uint32_t insertions[MAX_INSERTIONS]);
};

// Opens libunwind and looks for the runtimes, a list that ends in NULL; capture_site needs that. `on_library`
// gets the name of the file of each native frame in a new stack, on the slow path. Safe to call again.
void capture_init(const struct runtime *const *runtimes, void (*on_library)(const char *name));
// NULL until one is found.
const struct runtime *capture_runtime(void);
// There is at most one. It lasts for ever.
void capture_set_annotator(const struct annotator *annotator);
// Returns NULL without memory.
struct capture *capture_new(void);
void capture_free(struct capture *capture);
// Puts the thread's stack and labels on top of `base`. The stack ends in a frame for `call`, unless that is
// NULL, and is [other] if the catalog is full.
struct site capture_site(struct capture *capture, struct site base, const char *call);
// The same without native frames, unless the stack would then be empty, or lack its runtime's.
struct site capture_brief_site(struct capture *capture, struct site base, const char *call);
// In a callback: the file of the code that called the driver, or "". It takes the loader's lock.
const char *capture_calling_library(struct capture *capture);
// The runtime's frames alone, with their insertions. ROOT_STACK if there are none.
uint32_t capture_runtime_stack(struct capture *capture);
// Where the thread's present work came from: an insertion that its stacks get, or 0. Returns the one before.
uint32_t capture_swap_origin(struct capture *capture, uint32_t origin);
// The thread's id_cache, for adapters too.
uint32_t capture_cache_find(const struct capture *capture, uint64_t hash);
void capture_cache_note(struct capture *capture, uint64_t hash, uint32_t id);
// Names the call that a preloaded library of cuflame's is passing on, for the stacks within it. NULL if there
// is none.
void capture_set_forwarded_call(struct capture *capture, const char *call);
// For any thread. As in struct runtime_stack, at the latest walk.
const void *capture_runtime_thread(const struct capture *capture);
// The task of the latest capture_site; the second looks anew. The thread must have stayed in C since.
struct task *capture_task(struct capture *capture);
struct task *capture_find_task(struct capture *capture);
// As a runtime's pass_on. Look for the task anew afterwards.
void capture_pass_ranges_on(const uint64_t *numbers, size_t count);
