// Which kernels keep spilled registers or arrays in local memory. Their records have a field for that, but it
// is always 0, so the driver is asked at each kernel's first launch.
#pragma once

#include "collector/sources/cupti/calls.h"

// Once a launch has succeeded on that device.
void local_memory_examine(const struct call *call, uint8_t device);
// As the launch begins.
void local_memory_prefetch(const struct call *call);
