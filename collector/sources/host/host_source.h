// What the host's threads do while none of them makes CUDA calls, as when the GPU waits for them. A thread of
// ours samples their stacks, and keeps the latest samples until a stall turns out to need them.
#pragma once

#include "collector/sources/source.h"
#include "collector/stacks/runtime.h"

// It does not start until the process has a runtime that can be sampled.
extern const struct source host_source;

struct host_sample {
    int64_t time_ns; // Unix time
    uint32_t count;
    uint32_t stacks[MAX_SAMPLED_THREADS]; // the main thread's first
};

// The stacks are in `store`, whose ids hold for as long as `generation` stays the same.
typedef void host_visitor(void *context, const struct profile *store, uint32_t generation,
                          const struct host_sample *sample);

// In the order of time. Sampling waits meanwhile.
void host_samples_visit(struct time_span span, host_visitor *visit, void *context);
// As a runtime's sample, for any thread of ours, whether or not the source runs.
size_t host_sample_now(struct stack_store *into, uint32_t stacks[MAX_SAMPLED_THREADS],
                       const void *threads[MAX_SAMPLED_THREADS]);
