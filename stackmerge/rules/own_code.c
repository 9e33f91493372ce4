#include "stackmerge/rules/own_code.h"

#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *patterns; // each ends in a zero byte
static size_t patterns_size;

static size_t end_of_last(const char *path, const char *part) {
    size_t end = 0;
    for (const char *at = path; (at = strstr(at, part)); at++)
        end = (size_t)(at - path) + strlen(part) - 1;
    return end;
}

// The length of the start of the path that is a place to install things.
static size_t installed_length(const char *path) {
    static const char *const places[] = {"/lib/", "/lib64/", "/bin/", "/include/", "/_deps/"};
    size_t length = end_of_last(path, "packages/");
    if (length)
        return length;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        size_t end = end_of_last(path, places[i]);
        length = end > length ? end : length;
    }
    return length;
}

static bool fits_end_of(const char *pattern, const char *path) {
    for (const char *part = path; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
        if (fnmatch(pattern, part, FNM_PATHNAME) == 0)
            return true;
    return false;
}

static bool fits_parts_of(const char *pattern, char *path) {
    const char *name = strrchr(path, '/');
    for (size_t end = installed_length(path), length = strlen(path); end <= length; end++) {
        char next = path[end];
        if (next && next != '/' && (next != '.' || (name && path + end < name)))
            continue;
        path[end] = '\0';
        bool fits = fits_end_of(pattern, path);
        path[end] = next;
        if (fits)
            return true;
    }
    return false;
}

bool own_pattern_fits(const char *pattern, const char *path) {
    char form[PATH_MAX];
    char copy[PATH_MAX];
    (void)snprintf(form, sizeof form, "%s", pattern + (*pattern == '!'));
    (void)snprintf(copy, sizeof copy, "%s", path);
    for (size_t length = strlen(form); length && form[length - 1] == '/'; length--)
        form[length - 1] = '\0';
    if (!*form || !*copy)
        return false;
    if (fits_parts_of(form, copy))
        return true;
    if (strchr(form, '/') || !strpbrk(form, ".-"))
        return false;
    for (char *mark = form; (mark = strpbrk(mark, ".-"));) // pip's my-model is my_model
        *mark = *mark == '.' ? '/' : '_';
    return fits_parts_of(form, copy);
}

static void read_variable(void) {
    const char *text = getenv(ENV_OWN);
    patterns = text ? strdup(text) : NULL;
    patterns_size = patterns ? strlen(patterns) : 0;
    for (char *rest = patterns; strsep(&rest, OWN_SEPARATOR);)
        continue;
}

const char *own_code_next(const char *pattern) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_variable);
    size_t at = pattern ? (size_t)(pattern - patterns) + strlen(pattern) : 0;
    while (at < patterns_size && !patterns[at])
        at++;
    return at < patterns_size ? patterns + at : NULL;
}

enum claim own_code_claim(const char *path) {
    enum claim claim = UNCLAIMED;
    for (const char *pattern = NULL; (pattern = own_code_next(pattern));)
        if (own_pattern_fits(pattern, path))
            claim = *pattern == '!' ? DISOWNED : CLAIMED;
    return claim;
}
