// Taking CUPTI back from a tool that has finished but keeps its subscription, as torch.profiler does.
#pragma once

#include "base/error.h"

// If a tool has it: waits for every GPU that has a primary context, and for the calling thread's context, and
// then shuts CUPTI down. No other thread may be in a CUDA call meanwhile.
int takeover_cupti(struct error *error);
