// The calling thread's whole stack, native and Python frames in the order of their calls, as one id.
#pragma once

#include <stdint.h>

// One thread's caches. Only that thread may use it.
struct capture;

// Returns 0 or -ENOMEM. Safe to call again.
int capture_init(void);
// Returns NULL without memory.
struct capture *capture_new(void);
void capture_free(struct capture *capture);
// The stack's id in the catalog, ending in a frame for `call`; [other] if the catalog is full.
uint32_t capture_stack(struct capture *capture, const char *call);
