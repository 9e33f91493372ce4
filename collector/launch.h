// What runs on the launching thread for each kernel, copy and memset: the only code that the program pays
// for. From a stack that the thread has launched from before, it takes no lock, allocates nothing and makes
// no system call.
#pragma once

#include "error.h"

#include <stdint.h>

// Safe to call again.
int launch_init(struct error *error);
// `call` names the driver function. Its address stands for it, and must stay good for ever.
void launch_record(uint32_t correlation_id, const char *call);
