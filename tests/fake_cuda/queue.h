// The simulated GPUs: each stream runs its work in order, in real time, and streams overlap freely.
#pragma once

#include "bridge.h"

enum { DEVICES = 2 };

struct CUctx_st {
    uint32_t device;
};

extern _Thread_local CUcontext current_context;

void queue_init(void);
// A whole driver call: its callbacks, and between them the work.
CUresult queue_call(uint32_t callback_id, CUstream stream, struct work work);
