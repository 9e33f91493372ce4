// The simulated GPUs: each stream runs its work in order, in real time, and streams overlap freely.
#pragma once

#include "bridge.h"

#include <stdbool.h>

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name

enum { DEVICES = 2 };

extern _Thread_local CUcontext current_context;

void queue_init(void);
// These bracket a call with its callbacks. One within another has the outer one's correlation id.
struct api_call queue_enter(CUpti_CallbackDomain domain, uint32_t callback_id, const void *parameters);
CUresult queue_leave(struct api_call *call, CUresult result);
// Within a call. In a capture it adds a node instead, and returns false.
bool queue_work(CUstream stream, struct work work);
void queue_wait(CUstream stream);
void queue_end_context(CUcontext context);
// A whole driver call: its callbacks, and between them the work.
CUresult queue_call(uint32_t callback_id, const void *parameters, CUstream stream, struct work work);
