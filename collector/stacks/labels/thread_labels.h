// Labels that one thread gives another. A Dask task that began before the plugin did has none in its context,
// and a context cannot be changed from outside while it runs.
#pragma once

#include "collector/stacks/labels/label_sets.h"

#include <pthread.h>

// Copies the labels. NULL takes them away again. Without memory the thread gets none.
void thread_labels_assign(pthread_t thread, const struct context_labels *labels, size_t text_size);
// Changes with each call of that. Takes no lock.
uint32_t thread_labels_version(void);
// `base` and the calling thread's given labels. Be on the slow path.
uint16_t thread_labels_add(uint16_t base);
