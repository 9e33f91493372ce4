// For architectures without a file of their own: plain unw_backtrace on every launch. It tells no stack
// addresses, so Python frames come before all native ones instead of between them.
#include "unwind.h"

#include <dlfcn.h>

static int (*backtrace)(void **, int);

bool unwind_init(void *library) {
    backtrace = dlsym(library, "unw_backtrace");
    return backtrace != NULL;
}

void unwind_walk(struct unwind_walk *walk) {
    void *pcs[MAX_NATIVE_FRAMES];
    int count = backtrace(pcs, MAX_NATIVE_FRAMES);
    walk->frame_count = walk->slot_count = 0;
    for (int i = 0; i < count; i++)
        walk->frames[walk->frame_count++] = (struct native_frame){(uintptr_t)pcs[i], 0};
    walk->truncated = count == MAX_NATIVE_FRAMES;
    walk->checkable = false;
}

// unw_backtrace keeps its cache whatever it is told.
void unwind_forget_code(void) {}
