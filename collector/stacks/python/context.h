// The labels that `cuflame.label` keeps in a context variable, read without the GIL. A context is current on
// one thread at a time, and its map of variables is immutable, so it cannot change while that thread is in C.
#pragma once

#include "collector/stacks/labels/label_sets.h"
#include "collector/stacks/python/layout.h"

#include <stdbool.h>
#include <stddef.h>

// `variable` holds a struct context_labels as bytes, and must live for ever. `hash` is Python's hash of it.
// As proof that the layout holds for this build, `context` must be found to be the current one of the thread
// state `thread`. Returns whether it was.
bool python_context_watch(const struct python_layout *layout, const char *thread, const void *context,
                          const void *variable, int64_t hash);
// NULL if the thread has none. `*text_size` is that of their text.
const struct context_labels *python_context_labels(const struct python_layout *layout, const char *thread,
                                                   size_t *text_size);
// The same for any variable that holds bytes.
const char *python_context_bytes(const struct python_layout *layout, const char *thread, const void *variable,
                                 int64_t hash, size_t *size);
// The contexts that the thread has entered, as a task does, innermost first. Returns how many.
size_t python_context_entered(const struct python_layout *layout, const char *thread, const void **contexts,
                              size_t room);
