#include "cli/inputs/runs.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/prefix.h"
#include "cli/console/progress.h"
#include "cli/inputs/input_file.h"
#include "cli/inputs/run_marks.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct saved {
    char path[PATH_MAX];
    char run[RUN_NAME_SIZE];
    int64_t start_ns, end_ns;
    bool chosen;
};

struct listing {
    struct saved *files;
    size_t count;
    // Of the files that cannot be read, the one whose process began last.
    size_t damaged;
    int64_t damaged_ns;
    struct error damage;
};

// Ranks that have no launcher in common begin within this of each other.
#define MAX_START_SPREAD_NS (3600 * SECOND)

static int64_t began_ns(const char *path) {
    return run_id_time_ns(basename(path) + strlen(PROFILE_PREFIX));
}

static int has_own_name(const struct dirent *entry) {
    return fnmatch(PROFILE_PREFIX "[0-9]*T*" PROFILE_SUFFIX "?(" GZIP_SUFFIX ")", entry->d_name,
                   FNM_EXTMATCH) == 0;
}

static int has_json_name(const struct dirent *entry) {
    return fnmatch("*" PROFILE_SUFFIX, entry->d_name, FNM_PERIOD) == 0;
}

static int has_packed_json_name(const struct dirent *entry) {
    return fnmatch("*" PROFILE_SUFFIX GZIP_SUFFIX, entry->d_name, FNM_PERIOD) == 0;
}

// `gzip --keep` leaves both.
static bool is_packed_copy(const char *path) {
    if (fnmatch("*" GZIP_SUFFIX, path, 0) != 0)
        return false;
    char original[PATH_MAX];
    (void)snprintf(original, sizeof original, "%.*s", (int)(strlen(path) - strlen(GZIP_SUFFIX)), path);
    return access(original, F_OK) == 0;
}

static int list_files(struct listing *listing, const char *folder, int (*wanted)(const struct dirent *),
                      struct error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, wanted, alphasort);
    if (count < 0)
        return error_set(error, -errno, "%s: %m", folder);
    free(listing->files);
    listing->files = calloc((size_t)count + 1, sizeof *listing->files);
    for (int i = 0; i < count; i++) {
        if (listing->files) {
            char *path = listing->files[listing->count].path;
            (void)snprintf(path, PATH_MAX, "%s/%s", folder, entries[i]->d_name);
            listing->count += !is_packed_copy(path);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return error_from_code(error, listing->files ? 0 : -ENOMEM);
}

// Reads the file to learn its run and its time. The caller frees `*profile`.
static int examine(struct saved *file, enum input_depth depth, struct profile **profile,
                   struct error *error) {
    *profile = profile_new(NULL);
    int result =
        *profile ? input_file_read(*profile, depth, file->path, error) : error_from_code(error, -ENOMEM);
    for (uint32_t id = 0; result == 0 && id < profile_sizes(*profile).processes; id++) {
        const struct process *process = profile_process(*profile, id);
        if (id == 0 || process->start_ns < file->start_ns)
            file->start_ns = process->start_ns;
        if (process->end_ns > file->end_ns)
            file->end_ns = process->end_ns;
        (void)snprintf(file->run, sizeof file->run, "%s", process->run);
    }
    return result;
}

// Among files that cuflame did not name, other programs' JSON is no mistake.
static int examine_all(struct listing *listing, bool own_names, struct error *error) {
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        struct profile *profile;
        progress_show("listing profile", i + 1, listing->count);
        int result = examine(&listing->files[i], INPUT_SOURCES, &profile, error);
        profile_free(profile);
        if (result == 0) {
            listing->files[kept++] = listing->files[i];
        } else if (own_names && result != -ENOMEM && began_ns(listing->files[i].path)) {
            listing->damaged++;
            listing->damaged_ns = began_ns(listing->files[i].path); // they come by name
            listing->damage = *error;
        } else if (own_names || result != -ENOMSG) {
            return result;
        }
    }
    listing->count = kept;
    return 0;
}

static bool belong_together(const struct saved *a, const struct saved *b) {
    return strcmp(a->run, b->run) == 0 || (a->start_ns < b->end_ns && b->start_ns < a->end_ns);
}

static int by_latest_start(const void *left, const void *right) {
    const struct saved *a = left;
    const struct saved *b = right;
    return a->start_ns == b->start_ns ? strcmp(a->path, b->path) : (a->start_ns < b->start_ns) * 2 - 1;
}

// Returns how many are left out.
static size_t choose_latest(struct listing *listing) {
    struct saved *files = listing->files;
    qsort(files, listing->count, sizeof *files, by_latest_start);
    files[0].chosen = true;
    size_t left = listing->count - 1;
    for (size_t before = 0; left && left != before;) {
        before = left;
        for (size_t i = 1; i < listing->count; i++) {
            for (size_t other = 0; other < listing->count && !files[i].chosen; other++) {
                files[i].chosen = files[other].chosen && belong_together(&files[i], &files[other]);
                left -= files[i].chosen;
            }
        }
    }
    return left;
}

// The chosen files, together.
struct group {
    int64_t start_ns, end_ns;
    bool is_mixed, is_partial, has_empty_run;
};

static struct group group_of(const struct listing *listing, const char *folder, const char *empty_run) {
    struct group group = {.start_ns = INT64_MAX};
    for (const struct saved *file = listing->files; file < listing->files + listing->count; file++) {
        group.has_empty_run =
            group.has_empty_run || strcmp(file->run, empty_run) == 0; // it is still under way
        if (!file->chosen)
            continue;
        int64_t launched_ns = run_id_time_ns(file->run);
        group.start_ns = MIN(group.start_ns, launched_ns ? MIN(launched_ns, file->start_ns) : file->start_ns);
        group.end_ns = MAX(group.end_ns, file->end_ns);
        group.is_mixed = group.is_mixed || strcmp(file->run, listing->files[0].run) != 0;
        group.is_partial = group.is_partial || run_marks_has(folder, file->run, PARTIAL_SUFFIX);
    }
    return group;
}

// Returns whether a damaged file that began before the group may still be one of it.
static bool may_belong(const struct listing *listing, const struct group *group) {
    const struct saved *latest = &listing->files[0];
    bool has_one_launcher = !group->is_mixed && run_id_time_ns(latest->run) &&
                            !starts_with(basename(latest->path) + strlen(PROFILE_PREFIX), latest->run);
    return !has_one_launcher && listing->damaged_ns > group->start_ns - MAX_START_SPREAD_NS;
}

// Returns how many of the latest run's processes are known to have no profile, or a negative errno.
static int visit_chosen(struct listing *listing, const char *folder, runs_visitor *visit, void *context,
                        struct error *error) {
    size_t older = listing->count ? choose_latest(listing) : 0;
    char empty_run[RUN_NAME_SIZE];
    run_marks_find_empty(folder, empty_run);
    struct group group = group_of(listing, folder, empty_run);
    if (listing->damaged && (!listing->count || listing->damaged_ns >= group.start_ns))
        return error_set(error, -EINVAL, "%s", listing->damage.text);
    if (!listing->count)
        return error_set(error, -ENOENT, "%s holds no cuflame profile; did the command use the GPU?", folder);
    if (*empty_run && !group.has_empty_run && run_id_time_ns(empty_run) + MILLISECOND > group.end_ns)
        return error_set(
            error, -ENODATA,
            "the latest run in %s has saved no profile; for an earlier run, name its files, such as %s",
            folder, listing->files[0].path);
    int result = 0;
    for (size_t i = listing->count, done = 0; i > 0 && result == 0; i--) {
        const struct saved *file = &listing->files[i - 1];
        if (file->chosen) {
            progress_show("reading profile", ++done, listing->count - older);
            result = visit(context, file->path, error);
        }
    }
    progress_clear();
    if (result == 0 && listing->damaged)
        error_print("passing over %zu earlier %s that cannot be read: %s", listing->damaged,
                    listing->damaged == 1 ? "file" : "files", listing->damage.text);
    if (result == 0 && group.is_mixed)
        error_print("%s holds runs that overlap in time; showing them together", folder);
    if (result == 0 && older)
        error_print("%s also holds %zu %s of older runs; showing the latest run only", folder, older,
                    older == 1 ? "profile" : "profiles");
    return result < 0 ? result : group.is_partial + (listing->damaged && may_belong(listing, &group));
}

int runs_visit_latest(const char *folder, runs_visitor *visit, void *context, struct error *error) {
    struct listing listing = {0};
    // Files that cuflame named come first, so that a merged export kept beside them does not count twice.
    int result = list_files(&listing, folder, has_own_name, error);
    bool own_names = listing.count > 0;
    if (result == 0 && !own_names)
        result = list_files(&listing, folder, has_json_name, error);
    if (result == 0 && !listing.count)
        result = list_files(&listing, folder, has_packed_json_name, error);
    if (result == 0)
        result = examine_all(&listing, own_names, error);
    if (result == 0)
        result = visit_chosen(&listing, folder, visit, context, error);
    free(listing.files);
    return result;
}

static int read_whole(void *into, const char *path, struct error *error) {
    return input_file_read(into, INPUT_WHOLE, path, error);
}

int runs_read_latest(struct profile *into, const char *folder, struct error *error) {
    int result = runs_visit_latest(folder, read_whole, into, error);
    return result < 0 ? result : error_from_code(error, profile_add_loss(into, LOSS_PROCESSES, result));
}

int runs_read(struct profile *into, enum input_depth depth, const char *folder, const char *run,
              struct error *error) {
    struct listing listing = {0};
    int result = list_files(&listing, folder, has_own_name, error);
    for (size_t i = 0; i < listing.count && result == 0; i++) {
        struct saved *file = &listing.files[i];
        // Both begin with their day, so files from before the run need no reading.
        if (strncmp(basename(file->path) + strlen(PROFILE_PREFIX), run, strcspn(run, "T")) < 0)
            continue;
        progress_show("reading profile", i + 1, listing.count);
        struct profile *profile;
        if (examine(file, depth, &profile, error) == 0 && strcmp(file->run, run) == 0)
            result = error_from_code(error, profile_merge(into, profile));
        profile_free(profile);
    }
    progress_clear();
    free(listing.files);
    return result;
}
