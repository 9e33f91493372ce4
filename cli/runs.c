#include "runs.h"

#include "inputs.h"
#include "progress.h"
#include "run_folder.h"
#include "unpacking.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct saved {
    char path[PATH_MAX];
    char run[64];
    int64_t start_ns, end_ns;
    bool chosen;
};

struct listing {
    struct saved *files;
    size_t count;
};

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
    return error_from_profile(error, listing->files ? 0 : -ENOMEM);
}

// Reads the file to learn its run and its time. The caller frees `*profile`.
static int examine(struct saved *file, enum input_depth depth, struct profile **profile,
                   struct error *error) {
    *profile = profile_new(NULL);
    int result =
        *profile ? inputs_read_file(*profile, depth, file->path, error) : error_from_profile(error, -ENOMEM);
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
        if (result == 0)
            listing->files[kept++] = listing->files[i];
        else if (own_names || result != -ENOMSG)
            return result;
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

static int visit_chosen(struct listing *listing, const char *folder, runs_visitor *visit, void *context,
                        struct error *error) {
    if (!listing->count)
        return error_set(error, -ENOENT, "%s holds no cuflame profile; did the command use the GPU?", folder);
    size_t older = choose_latest(listing);
    int result = 0;
    bool mixed = false;
    for (size_t i = listing->count, done = 0; i > 0 && result == 0; i--) {
        const struct saved *file = &listing->files[i - 1];
        if (file->chosen) {
            progress_show("reading profile", ++done, listing->count - older);
            result = visit(context, file->path, error);
        }
        mixed = mixed || (file->chosen && strcmp(file->run, listing->files[0].run) != 0);
    }
    progress_clear();
    if (result == 0 && mixed)
        error_print("%s holds runs that overlap in time; showing them together", folder);
    if (result == 0 && older)
        error_print("%s also holds %zu %s of older runs; showing the latest run only", folder, older,
                    older == 1 ? "profile" : "profiles");
    return result;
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
    return inputs_read_file(into, INPUT_WHOLE, path, error);
}

int runs_read_latest(struct profile *into, const char *folder, struct error *error) {
    return runs_visit_latest(folder, read_whole, into, error);
}

int runs_read(struct profile *into, const char *folder, const char *run, struct error *error) {
    struct listing listing = {0};
    int result = list_files(&listing, folder, has_own_name, error);
    for (size_t i = 0; i < listing.count && result == 0; i++) {
        struct saved *file = &listing.files[i];
        // Both begin with their day, so files from before the run need no reading.
        if (strncmp(basename(file->path) + strlen(PROFILE_PREFIX), run, strcspn(run, "T")) < 0)
            continue;
        progress_show("reading profile", i + 1, listing.count);
        struct profile *profile;
        if (examine(file, INPUT_WHOLE, &profile, error) == 0 && strcmp(file->run, run) == 0)
            result = error_from_profile(error, profile_merge(into, profile));
        profile_free(profile);
    }
    progress_clear();
    free(listing.files);
    return result;
}
