#include "demangle.h"

#include "prefix.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <string.h>

char *demangle(const char *name, bool with_parameters) {
    if (!starts_with(name, "_Z") || strlen(name) > MAX_MANGLED_LENGTH)
        return NULL;
    // The default limit refuses names over 1,024 characters, as CUTLASS's and Thrust's are.
    return cplus_demangle_v3(name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS : 0));
}
