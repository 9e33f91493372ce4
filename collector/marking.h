// Puts markers around the launches whose records do not tell all: graphs with conditional nodes, graphs that
// are not yet known, and kernels that launch from the device. marked.c reads them. For the launching thread.
#pragma once

#include "thread.h"

// For each callback of a launch, once that is stored.
void marking_enter(struct launching_thread *thread, const struct call *call);
void marking_leave(struct launching_thread *thread, const struct call *call);
