#include "collector/stacks/symbols/demangle.h"

#include "base/prefix.h"
#include "stackmerge/model/profile.h"

#define HAVE_DECL_BASENAME 1
#include <ctype.h>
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

// One that is inlined ends in a semicolon, and the body of one with keywords is #NAME#12. A closure's name
// has a number, which any edit may change.
char *demangle_julia(const char *name) {
    if (*name != '#')
        return strndup(name, strcspn(name, ";"));
    size_t length = strcspn(name + 1, "#");
    const char *rest = name + 1 + length;
    bool has_keywords = length && !isdigit((unsigned char)name[1]) && *rest && !strchr(rest + 1, '#');
    return has_keywords ? strndup(name + 1, length) : strdup(JULIA_CLOSURE);
}
