#include "cli/inputs/inputs.h"

#include "base/files.h"
#include "cli/console/progress.h"
#include "cli/inputs/input_file.h"
#include "cli/inputs/runs.h"
#include "stackmerge/rules/own_code.h"

#include <errno.h>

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
        return error_from_code(error, -ENOMEM);
    bool is_folder = input_is_folder(path);
    int result =
        is_folder ? runs_read_latest(own, path, error) : input_file_read(own, INPUT_WHOLE, path, error);
    if (result == 0 && is_first) {
        *sum = own;
        own = into;
    } else if (result == 0) {
        warn_of_repeats(into, own, path);
        result = error_from_code(error, profile_merge(into, own));
    }
    profile_free(own);
    if (result == 0 && profile_mixes_folded_counts(*sum))
        return error_set(error, -EINVAL,
                         "%s: folded counts have no known unit, so they cannot be added to a recorded "
                         "profile; for a run, name its folder",
                         path);
    return result;
}

static bool has_file(const struct profile *profile, const char *pattern) {
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++) {
        const struct frame *frame = profile_frame(profile, id);
        if (own_pattern_fits(pattern, frame->file) ||
            (frame->library && own_pattern_fits(pattern, frame->library)))
            return true;
    }
    return false;
}

struct profile *inputs_load(char *const *paths, size_t count) {
    struct error error;
    struct profile *profile = profile_new(NULL);
    int result = error_from_code(&error, profile ? 0 : -ENOMEM);
    if (!count)
        result = error_set(&error, -EINVAL,
                           "no input; name a run's folder, a profile, a folded file, or - for stdin");
    for (size_t i = 0; i < count && result == 0; i++) {
        progress_show("reading input", i + 1, count);
        result = add_input(&profile, i == 0, paths[i], &error);
    }
    progress_clear();
    for (const char *pattern = NULL; (pattern = own_code_next(pattern));)
        if (result == 0 && !has_file(profile, pattern))
            error_print("no file in %s fits --own %s; `export --format json` lists them",
                        count > 1 ? "the input" : *paths, pattern);
    if (result == 0)
        return profile;
    error_print("%s", error.text);
    profile_free(profile);
    return NULL;
}
