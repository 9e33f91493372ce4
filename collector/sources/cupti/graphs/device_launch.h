// Which kernels can launch other kernels or graphs from the device. CUPTI has no record of those, but the
// call graph in a module's cubin names the functions that launch.
#pragma once

#include "collector/launch/kernel_facts.h"

#include <stdbool.h>
#include <stddef.h>

// As a module is loaded, on any thread.
void device_launch_scan(const void *cubin, size_t size);
// These take no lock.
bool device_launch_is_possible(void);
// By its mangled name, which may be NULL. Returns LAUNCHES_KERNELS, LAUNCHES_GRAPHS or both.
unsigned device_launch_of(const char *kernel);
