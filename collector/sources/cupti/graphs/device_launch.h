// Which kernels can launch other kernels or graphs from the device. CUPTI has no record of those, but the
// call graph in a module's cubin names the functions that launch.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum device_launch { LAUNCHES_KERNELS = 1, LAUNCHES_GRAPHS = 2 };

// As a module is loaded, on any thread.
void device_launch_scan(const void *cubin, size_t size);
// These take no lock.
bool device_launch_is_possible(void);
// By its mangled name, which may be NULL. Returns bits of enum device_launch.
unsigned device_launch_of(const char *kernel);
