#include "inputs.h"

#include "files.h"
#include "folded.h"
#include "folded_counts.h"
#include "input_text.h"
#include "prefix.h"
#include "profile_json.h"
#include "progress.h"
#include "runs.h"
#include "unpacking.h"
#include "utf8.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define WHITESPACE " \t\r\n"

// A folded stack may begin with a brace too, as in "{lambda()#1};f 3".
static bool looks_like_json(const char *text) {
    return *text == '{' && strchr("\"}", text[1 + strspn(text + 1, WHITESPACE)]);
}

static int read_text(struct profile *into, enum input_depth depth, const char *name, struct bytes text,
                     struct error *error) {
    const char *start = text.data + (starts_with(text.data, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    start += strspn(start, WHITESPACE);
    if (!*start)
        return error_set(error, -EINVAL, "it is empty");
    if (fnmatch("*.json?(" GZIP_SUFFIX ")", name, FNM_EXTMATCH) == 0 || looks_like_json(start))
        return (depth == INPUT_WHOLE ? profile_json_read : profile_json_read_sources)(into, text.data,
                                                                                      text.size, error);
    int result = folded_read(into, text.data, error);
    if (result != FOLDED_IS_AMBIGUOUS)
        return result;
    progress_clear();
    error_print("%s: %s", name, error->text);
    return 0;
}

int inputs_read_file(struct profile *into, enum input_depth depth, const char *path, struct error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "stdin" : path;
    FILE *in = is_stdin ? stdin : fopen(path, "re");
    if (!in)
        return error_set(error, -errno, "%s: %m", path);
    struct bytes text;
    int result = input_text_read(in, &text, error);
    if (!is_stdin)
        (void)fclose(in);
    if (result == 0)
        result = read_text(into, depth, name, text, error);
    free(text.data);
    return result < 0 ? error_set(error, result, "%s: %s", name, error->text) : 0;
}

static void warn_of_repeats(const struct profile *so_far, const struct profile *next, const char *path) {
    for (uint32_t i = 0; i < profile_sizes(next).processes; i++) {
        if (profile_find_process(so_far, profile_process(next, i)->id)) {
            progress_clear();
            error_print("%s has a process that an earlier input has too; it is counted twice", path);
            return;
        }
    }
}

static int add_input(struct profile **sum, bool is_first, const char *path, struct error *error) {
    struct profile *into = *sum;
    struct profile *own = profile_new(NULL);
    if (!own)
        return error_from_profile(error, -ENOMEM);
    bool is_folder = input_is_folder(path);
    int result =
        is_folder ? runs_read_latest(own, path, error) : inputs_read_file(own, INPUT_WHOLE, path, error);
    if (result == 0 && is_first) {
        *sum = own;
        own = into;
    } else if (result == 0) {
        warn_of_repeats(into, own, path);
        result = error_from_profile(error, profile_merge(into, own));
    }
    profile_free(own);
    if (result == 0 && folded_counts_are_mixed(*sum))
        return error_set(error, -EINVAL,
                         "%s: folded counts have no known unit, so they cannot be added to a recorded "
                         "profile; for a run, name its folder",
                         path);
    return result;
}

struct profile *inputs_load(char *const *paths, size_t count) {
    struct error error;
    struct profile *profile = profile_new(NULL);
    int result = error_from_profile(&error, profile ? 0 : -ENOMEM);
    if (!count)
        result = error_set(&error, -EINVAL,
                           "no input; name a run's folder, a profile, a folded file, or - for stdin");
    for (size_t i = 0; i < count && result == 0; i++) {
        progress_show("reading input", i + 1, count);
        result = add_input(&profile, i == 0, paths[i], &error);
    }
    progress_clear();
    if (result == 0)
        return profile;
    error_print("%s", error.text);
    profile_free(profile);
    return NULL;
}
