#include "inputs.h"

#include "files.h"
#include "folded.h"
#include "prefix.h"
#include "profile_json.h"
#include "progress.h"
#include "runs.h"
#include "trace/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_INPUT_BYTES ((size_t)1 << 30)
#define WHITESPACE " \t\r\n"

// A folded stack may begin with a brace too, as in "{lambda()#1};f 3".
static bool looks_like_json(const char *text) {
    text += strspn(text, WHITESPACE);
    return *text == '{' && strchr("\"}", text[1 + strspn(text + 1, WHITESPACE)]);
}

static int read_text(struct profile *into, enum input_depth depth, const char *path, const char *text,
                     size_t size, struct error *error) {
    if (starts_with(text, "\x1f\x8b"))
        return error_set(error, -EINVAL,
                         "it is compressed; pipe it through `gzip -dc` and give - as the input");
    if (starts_with(text, TRACE_MAGIC))
        return error_set(error, -EINVAL,
                         "it is a trace, for `cuflame trace` or --format perfetto; name the run's folder, or "
                         "the JSON profile beside it");
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
        return error_set(error, -EINVAL, "it is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`");
    size_t mark = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    const char *suffix = strrchr(path, '.');
    bool named_json = suffix && strcmp(suffix, ".json") == 0;
    if (mark + strspn(text + mark, WHITESPACE) == size)
        return error_set(error, -EINVAL, "it is empty");
    if (starts_with(text + mark, "<!DOCTYPE html"))
        return error_set(error, -EINVAL, "it is a web page; name the run's folder or its JSON profiles");
    if (named_json || looks_like_json(text + mark))
        return (depth == INPUT_WHOLE ? profile_json_read : profile_json_read_sources)(into, text + mark,
                                                                                      size - mark, error);
    return folded_read(into, text + mark, size - mark, error);
}

int inputs_read_file(struct profile *into, enum input_depth depth, const char *path, struct error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    int descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(error, -errno, "%s: %m", path);
    char *text = NULL;
    size_t size = 0;
    int result = file_read_all(descriptor, MAX_INPUT_BYTES, &text, &size, error);
    if (!is_stdin)
        close(descriptor);
    if (result == 0)
        result = read_text(into, depth, path, text, size, error);
    free(text);
    return result < 0 ? error_set(error, result, "%s: %s", is_stdin ? "stdin" : path, error->text) : 0;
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
    struct stat status;
    bool is_folder = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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
    if (result == 0 && profile_has_metric(*sum, METRIC_FOLDED) && profile_has_metric(*sum, METRIC_COUNT))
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
