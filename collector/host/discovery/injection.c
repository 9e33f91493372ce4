#include "collector/host/discovery/injection.h"

#include "collector/host/discovery/discovery.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Our own request is recognised by the form of its path, since any other variable could be inherited without
// it.
#define REQUESTED "/./././" COLLECTOR

static atomic_bool under_way;

static bool is_requested(void) {
    const char *path = getenv(ENV_INJECTION);
    return path && strstr(path, REQUESTED);
}

static bool names_collector(void) {
    const char *path = getenv(ENV_INJECTION);
    return path && strcmp(basename(path), COLLECTOR) == 0;
}

bool injection_is_ours(void) {
    return names_collector() && !is_requested();
}

const char *injection_of_other_tool(void) {
    const char *path = getenv(ENV_INJECTION);
    return path && *path && strcmp(path, "none") != 0 && !names_collector() ? path : NULL;
}

bool injection_request(void) {
    char own[PATH_MAX];
    char named[PATH_MAX + sizeof REQUESTED];
    struct error ignored;
    if (discovery_find_collector(own, &ignored) < 0)
        return false;
    const char *path = getenv(ENV_INJECTION);
    if (path && names_collector())
        return realpath(path, named) && strcmp(named, own) == 0;
    (void)snprintf(named, sizeof named, "%.*s" REQUESTED, (int)(strrchr(own, '/') - own), own);
    return !injection_of_other_tool() && setenv(ENV_INJECTION, named, true) == 0;
}

bool injection_end_request(void) {
    bool was_requested = is_requested();
    if (was_requested)
        unsetenv(ENV_INJECTION);
    return was_requested;
}

void injection_set_under_way(bool is_under_way) {
    under_way = is_under_way;
}

bool injection_is_under_way(void) {
    return under_way;
}
