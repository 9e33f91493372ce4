// Puts markers around the launches whose records do not tell all: graphs with conditional nodes, graphs that
// are not yet known, and kernels that launch from the device. marker_tracking.c reads them. For the launching
// thread.
#pragma once

#include "collector/sources/cupti/call_state.h"

// For each callback of a launch, once that is stored.
void marker_insertion_enter(struct launching_thread *thread, const struct call *call);
void marker_insertion_leave(struct launching_thread *thread, const struct call *call);
