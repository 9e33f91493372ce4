// C++, Fortran and Julia names, demangled. Long names need megabytes of stack: use it on the collector
// thread.
#pragma once

#include <stdbool.h>

enum { MAX_MANGLED_LENGTH = 8192 };

// The caller frees the result. NULL if the name is not mangled, is too long, or memory ran out.
char *demangle(const char *name, bool with_parameters);
// The same for the name that Julia gives a function in its debug information.
char *demangle_julia(const char *name);
