// What CUPTI's callbacks do, on the thread that makes the CUDA call.
#pragma once

#include "collector/sources/cupti/calls.h"

void callbacks_enter(const struct call *call);
void callbacks_leave(const struct call *call);
// For graph_events_take.
void callbacks_graph_event(uint32_t id, const void *data);
void callbacks_context_end(const void *context);
