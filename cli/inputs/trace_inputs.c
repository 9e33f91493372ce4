#include "cli/inputs/trace_inputs.h"

#include "base/gzip.h"
#include "cli/console/progress.h"
#include "cli/inputs/input_file.h"
#include "cli/inputs/runs.h"
#include "exporters/run_folder/run_folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct loading {
    struct trace *trace;
    size_t untraced; // processes
};

static int read_trace(struct trace *trace, const char *path, struct error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *in = is_stdin ? stdin : fopen(path, "re");
    if (!in)
        return error_set(error, -errno, "%s: %m", path);
    int result = trace_read(trace, in, error);
    if (!is_stdin)
        (void)fclose(in);
    return result < 0 ? error_set(error, result, "%s: %s", is_stdin ? "stdin" : path, error->text) : 0;
}

// Adds gzip's suffix to the path if only that exists.
static bool exists_packed_or_not(char path[PATH_MAX]) {
    if (access(path, F_OK) == 0)
        return true;
    size_t length = strlen(path);
    (void)snprintf(path + length, PATH_MAX - length, GZIP_SUFFIX);
    return access(path, F_OK) == 0;
}

// Beside the profile, under the name that cuflame gave it; or else under the profile's, if both were renamed.
static bool find_trace(char found[PATH_MAX], const char *profile_path, const char *process_id,
                       bool is_alone) {
    const char *name = basename(profile_path);
    (void)snprintf(found, PATH_MAX, "%.*s" PROFILE_PREFIX "%s" TRACE_SUFFIX, (int)(name - profile_path),
                   profile_path, process_id);
    if (!strchr(process_id, '/') && exists_packed_or_not(found))
        return true;
    size_t length = strlen(name) - (fnmatch("*" GZIP_SUFFIX, name, 0) == 0 ? strlen(GZIP_SUFFIX) : 0);
    const char *dot = memrchr(name, '.', length);
    (void)snprintf(found, PATH_MAX, "%.*s" TRACE_SUFFIX, (int)((dot ? dot : name + length) - profile_path),
                   profile_path);
    return is_alone && exists_packed_or_not(found);
}

static int read_beside(void *argument, const char *path, struct error *error) {
    struct loading *loading = argument;
    struct profile *sources = profile_new(NULL);
    int result =
        sources ? input_file_read(sources, INPUT_SOURCES, path, error) : error_from_code(error, -ENOMEM);
    uint32_t count = result == 0 ? profile_sizes(sources).processes : 0;
    for (uint32_t id = 0; id < count && result == 0; id++) {
        struct process process = *profile_process(sources, id);
        // Also one without a trace, so that times count from where a summary's do.
        process.recorded_ns = 0;
        result = error_from_code(error, profile_add_process(loading->trace->profile, process));
        char found[PATH_MAX];
        if (!find_trace(found, path, process.id, count == 1))
            loading->untraced++;
        else if (result == 0)
            result = read_trace(loading->trace, found, error);
    }
    profile_free(sources);
    return result;
}

// What is no regular file can be read only once, and has nothing beside it.
static bool is_trace(const char *path, const struct stat *status) {
    if (!S_ISREG(status->st_mode) || fnmatch("*" TRACE_SUFFIX, path, 0) == 0)
        return true;
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    struct gzip_reader unpacked;
    struct error ignored;
    bool has_magic =
        gzip_reader_begin(&unpacked, file, &ignored) == 0 && (char)getc(unpacked.in) == *TRACE_MAGIC;
    (void)gzip_reader_finish(&unpacked, 0, &ignored);
    (void)fclose(file);
    return has_magic;
}

static int add_input(struct trace *trace, const char *path, struct error *error) {
    struct stat status = {0};
    bool exists = strcmp(path, "-") != 0 && stat(path, &status) == 0;
    if (!exists || (!S_ISDIR(status.st_mode) && is_trace(path, &status)))
        return read_trace(trace, path, error);
    struct loading loading = {trace, 0};
    size_t before = trace->source_count;
    int result = S_ISDIR(status.st_mode) ? runs_visit_latest(path, read_beside, &loading, error)
                                         : read_beside(&loading, path, error);
    loading.untraced += result > 0 ? (size_t)result : 0;
    result = result > 0 ? 0 : result;
    if (result == -ENOENT && trace->source_count == before)
        return error_set(
            error, result,
            "%s holds no profile; record with `cuflame run --trace`, or name its traces themselves", path);
    if (result == 0 && trace->source_count == before)
        return error_set(error, -ENOENT, "%s has no trace%s; record with `cuflame run --trace`", path,
                         S_ISDIR(status.st_mode) ? " of its latest run" : " beside it");
    progress_clear();
    if (result == 0 && loading.untraced)
        error_print("%s also has %zu %s without a trace", path, loading.untraced,
                    loading.untraced == 1 ? "process" : "processes");
    return result;
}

// A profile's strings are interned, so their addresses stand for them.
static void warn_of_repeats(const struct trace *trace) {
    for (size_t a = 0; a < trace->source_count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (trace->sources[a].process.id == trace->sources[b].process.id) {
                error_print("the inputs have a process twice, so its events show twice");
                return;
            }
        }
    }
}

struct trace *trace_inputs_load(char *const *paths, size_t count) {
    struct error error;
    struct trace *trace = trace_new();
    int result = error_from_code(&error, trace ? 0 : -ENOMEM);
    if (!count)
        result = error_set(&error, -EINVAL, "no input; name a run's folder, a trace, or - for stdin");
    for (size_t i = 0; trace && i < count && result == 0; i++) {
        progress_show("reading input", i + 1, count);
        result = add_input(trace, paths[i], &error);
    }
    progress_clear();
    if (result == 0)
        result = error_from_code(&error, trace_finish(trace));
    if (trace && result == 0) {
        warn_of_repeats(trace);
        return trace;
    }
    error_print("%s", error.text);
    trace_free(trace);
    return NULL;
}
