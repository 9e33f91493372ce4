// What runs on the launching thread for each kernel, copy and memset: the only code that the program pays
// for. From a stack that the thread has launched from before, it takes no lock, allocates nothing and makes
// no system call.
#pragma once

#include "error.h"

#include <stdbool.h>
#include <stdint.h>

// Safe to call again.
int launch_init(struct error *error);
// `call` names the driver function. Its address stands for it, and must stay good for ever.
void launch_record(uint32_t correlation_id, const char *call);
// Whether the callers of PyTorch's backward pass capture their stacks, for its threads' launches.
void launch_follow_backward(bool follow);
// For a forked child, in which the locks that this takes may be held for ever.
void launch_stand_down(void);

// Recordings begin and end at epochs, and each launch belongs to the epoch in which it was made.
uint64_t launch_epoch_now(void);
void launch_next_epoch(void);
// The latest epoch whose lowest bits are these.
uint64_t launch_epoch_from(uint16_t bits);
