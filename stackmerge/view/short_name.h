// C++ names cut down to what a person reads.
#pragma once

#include <stddef.h>

// Writes `name` without return type, parameters, template arguments and "(anonymous namespace)::".
// `out` has room for strlen(name) + 1 bytes. A name that is not C++ is copied as it is.
void short_name(const char *name, char *out);
// Finds in a kernel's template arguments what it computes, for the generic kernels that say nothing else:
// "gelu" rather than only "elementwise_kernel". Returns the length, and 0 if there is no such word.
size_t short_name_functor(const char *name, const char **functor);
