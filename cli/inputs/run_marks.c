#include "cli/inputs/run_marks.h"

#include "base/files.h"
#include "base/prefix.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define EMPTY_MARKS PROFILE_PREFIX "[0-9]*T*" EMPTY_SUFFIX

// The notes file stays locked while this process lives, so that of a killed run is not taken for a run under
// way.
static int mark_begun(struct run *run) {
    run_id_make(run->id);
    run_notes_path(run->notes, run->folder, run->id);
    int notes = open(run->notes, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    int kept = notes < 0 ? -1 : fcntl(notes, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); // stderr may be closed
    if (kept < 0)
        return -errno;
    close(notes);
    flock(kept, LOCK_EX | LOCK_NB);
    return file_replace(run_mark(run->folder, run->id, EMPTY_SUFFIX).path, "", 0, &(struct error){0});
}

const char *run_default_folder(void) {
    const char *folder = getenv(ENV_OUTPUT);
    return folder && *folder ? folder : DEFAULT_OUTPUT;
}

int run_marks_begin(struct run *run, struct error *error) {
    if (!*run->folder_as_given)
        return error_set(error, -EINVAL, "the output folder's name is empty");
    int result = folder_make(run->folder_as_given, error);
    if (result == 0 && (result = realpath(run->folder_as_given, run->folder) ? mark_begun(run) : -errno) < 0)
        error_set(error, result, "cannot write to the folder %s: %s", run->folder_as_given,
                  strerror(-result));
    return result;
}

// The next name in the folder that fits the pattern. NULL at the end, or without a folder.
static const char *next_name(DIR *folder, const char *pattern) {
    const struct dirent *entry = folder ? readdir(folder) : NULL;
    while (entry && fnmatch(pattern, entry->d_name, 0) != 0)
        entry = readdir(folder);
    return entry ? entry->d_name : NULL;
}

static bool is_locked(const char *folder, const char *name) {
    char path[PATH_MAX + NAME_MAX + 1];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno != ENOENT;
    bool locked = flock(file, LOCK_SH | LOCK_NB) < 0;
    close(file);
    return locked;
}

bool run_marks_find_other(const struct run *run) {
    DIR *folder = opendir(run->folder);
    const char *name;
    while ((name = next_name(folder, NOTES_PREFIX "*")))
        if (!strstr(name, run->id) && is_locked(run->folder, name))
            break;
    bool found = name != NULL;
    if (folder)
        closedir(folder);
    return found;
}

static bool holds_profiles(const char *path) {
    DIR *folder = opendir(path);
    bool found = next_name(folder, "*" PROFILE_SUFFIX "*") != NULL;
    if (folder)
        closedir(folder);
    return found;
}

// Only the latest mark of an empty run says anything, and only beside an earlier run's profiles.
void run_marks_end(const struct run *run, bool has_profiles, bool lacks_some, bool has_failed) {
    struct run_mark own = run_mark(run->folder, run->id, EMPTY_SUFFIX);
    if (has_profiles && lacks_some)
        (void)rename(own.path, run_mark(run->folder, run->id, PARTIAL_SUFFIX).path);
    else if (has_profiles || !holds_profiles(run->folder))
        unlink(own.path);
    if (has_profiles && has_failed)
        file_replace(run_mark(run->folder, run->id, FAILED_SUFFIX).path, "", 0, &(struct error){0});
    unlink(run->notes);
    DIR *folder = run_marks_find_other(run) ? NULL : opendir(run->folder);
    for (const char *name; (name = next_name(folder, EMPTY_MARKS));)
        if (strcmp(name, basename(own.path)) < 0)
            unlink(run_mark(run->folder, name + strlen(PROFILE_PREFIX), "").path);
    if (folder)
        closedir(folder);
}

void run_marks_find_empty(const char *folder, char id[RUN_NAME_SIZE]) {
    *id = '\0';
    DIR *entries = opendir(folder);
    for (const char *name; (name = next_name(entries, EMPTY_MARKS));) {
        const char *own = name + strlen(PROFILE_PREFIX);
        if (strcmp(own, id) > 0)
            (void)snprintf(id, RUN_NAME_SIZE, "%.*s", (int)(strlen(own) - strlen(EMPTY_SUFFIX)), own);
    }
    if (entries)
        closedir(entries);
}

bool run_marks_has(const char *folder, const char *id, const char *suffix) {
    return !strchr(id, '/') && access(run_mark(folder, id, suffix).path, F_OK) == 0;
}

const char *run_marks_find_shortfall(const char *input, const struct profile *profile) {
    char folder[PATH_MAX];
    bool is_folder = input_is_folder(input);
    (void)snprintf(folder, sizeof folder, "%.*s%s",
                   (int)(is_folder ? strlen(input) : (size_t)(basename(input) - input)), input,
                   is_folder ? "" : ".");
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const char *run = profile_process(profile, id)->run;
        if (run_marks_has(folder, run, FAILED_SUFFIX))
            return "the command failed or was killed";
        if (run_marks_has(folder, run, PARTIAL_SUFFIX))
            return "a process has no profile";
    }
    return NULL;
}
