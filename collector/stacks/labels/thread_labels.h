// Labels that one thread gives another. A Dask task that began before the plugin did has none in its context,
// and a context cannot be changed from outside while it runs.
#pragma once

#include "collector/stacks/labels/label_sets.h"

#include <pthread.h>

// Copies the labels. NULL takes them away again. Without memory the thread gets none.
void thread_labels_assign(pthread_t thread, const struct context_labels *labels, size_t text_size);
// Changes with each call of that. Takes no lock.
uint32_t thread_labels_version(void);

// A struct context_labels that says how long it is.
struct sized_labels {
    size_t text_size;
    _Alignas(struct context_labels) char labels[];
};

// Those of the one task that the process is running, or NULL. They go to the threads that a library runs for
// it, and must last for ever. Neither takes a lock.
void thread_labels_set_sole_task(const struct sized_labels *labels);
const struct sized_labels *thread_labels_of_sole_task(void);

// `base` and the calling thread's given labels. Be on the slow path.
uint16_t thread_labels_add(uint16_t base);
