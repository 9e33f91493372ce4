#include "collector/stacks/symbols/demangle.h"

#include "base/prefix.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdio.h>
#include <string.h>

#define MODULE_MARK "_MOD_"

// gfortran's "__solver_MOD_step" is solver::step. With its underscores it would pass for plumbing.
static char *demangle_fortran(const char *name) {
    const char *mark = starts_with(name, "__") ? strstr(name + 2, MODULE_MARK) : NULL;
    char *plain;
    if (!mark ||
        asprintf(&plain, "%.*s::%s", (int)(mark - name - 2), name + 2, mark + strlen(MODULE_MARK)) < 0)
        return NULL;
    return plain;
}

char *demangle(const char *name, bool with_parameters) {
    if (strlen(name) > MAX_MANGLED_LENGTH)
        return NULL;
    if (!starts_with(name, "_Z"))
        return demangle_fortran(name);
    // The default limit refuses names over 1,024 characters, as CUTLASS's and Thrust's are.
    return cplus_demangle_v3(name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (with_parameters ? DMGL_PARAMS : 0));
}
