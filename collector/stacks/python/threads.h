// The stacks of Python's threads, read from a thread of ours while they run: no signal, no GIL. Every object
// is copied through peek.h, and a stack that does not hold together is thrown away.
#pragma once

#include "collector/stacks/python/layout.h"
#include "collector/stacks/runtime.h"

void python_threads_init(const struct python_layout *layout, const char *code_type);
// As a runtime's sample.
size_t python_threads_sample(struct stack_store *store, uint32_t stacks[MAX_SAMPLED_THREADS],
                             const void *states[MAX_SAMPLED_THREADS]);
