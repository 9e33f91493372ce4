#include "stackmerge/rules/familiar_name.h"

#include <fnmatch.h>
#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void cut(char *from, const char *to) {
    memmove(from, to, strlen(to) + 1);
}

static void drop_scope(char *name, const char *scope) {
    for (char *at = strstr(name, scope); at && at[strlen(scope)]; at = strstr(at, scope))
        cut(at, at + strlen(scope));
}

// CUB and Thrust put their version and architectures into a namespace: cub::CUB_300001_SM_900::DeviceFor.
static void drop_version(char *name) {
    if (fnmatch("cub::CUB_[0-9]*::*", name, 0) != 0 && fnmatch("thrust::THRUST_[0-9]*::*", name, 0) != 0)
        return;
    char *version = strstr(name, "::");
    cut(version, strstr(version + 2, "::"));
}

// An operator's name is in lower case. What follows with a capital names the overload.
static void name_operator(char *name) {
    cut(name + strlen("at::"), name + strlen("at::_ops::"));
    name[strlen(name) - strlen("::call")] = '\0';
    char *capital = strpbrk(name, CAPITALS);
    if (capital && capital[-1] == '_')
        capital[-1] = '\0';
}

void familiar_name(char *name, enum frame_kind kind) {
    drop_version(name);
    if (kind == FRAME_KERNEL) {
        drop_scope(name, "at::native::");
        drop_scope(name, "__main__::");     // Numba's
        drop_scope(name, "_3clocals_3e::"); // Numba's "<locals>"
    } else if (fnmatch("at::_ops::?*::call", name, 0) == 0) {
        name_operator(name);
    } else if (fnmatch("torch::autograd::?*::apply", name, 0) == 0) {
        name[strlen(name) - strlen("::apply")] = '\0';
        cut(name, strrchr(name, ':') + 1);
    } else if (strcmp(name, "torch::autograd::Engine::thread_main") == 0) {
        cut(name, "autograd backward");
    }
}
