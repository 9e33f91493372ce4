#include "stackmerge/rules/familiar_name.h"

#include "stackmerge/rules/framework.h"

#include <string.h>

void name_cut(char *from, const char *to) {
    memmove(from, to, strlen(to) + 1);
}

static void drop_scope(char *name, const char *scope) {
    for (char *at = strstr(name, scope); at && at[strlen(scope)]; at = strstr(at, scope))
        name_cut(at, at + strlen(scope));
}

void familiar_name(char *name, enum frame_kind kind) {
    if (rule_matches(VERSIONED_NAMESPACES, name)) { // as in cub::CUB_300001_SM_900::DeviceFor
        char *version = strstr(name, "::");
        name_cut(version, strstr(version + 2, "::"));
    }
    for (const struct framework *const *framework = frameworks; *framework; framework++) {
        for (const char *const *scope = (*framework)->rules[KERNEL_SCOPES];
             kind == FRAME_KERNEL && scope && *scope; scope++)
            drop_scope(name, *scope);
        if (kind != FRAME_KERNEL && (*framework)->rename)
            (*framework)->rename(name);
    }
}
