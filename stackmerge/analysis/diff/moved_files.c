#include "stackmerge/analysis/diff/moved_files.h"

#include <stdlib.h>
#include <string.h>

// The files of a profile's lines, in the order of their paths read backwards. There, the one that
// ends most like any path is next to where that path would be.
struct files {
    const char **paths;
    size_t count;
};

static size_t shared_tail(const char *a, const char *b) {
    size_t length = 0;
    for (size_t i = strlen(a), j = strlen(b); i && j && a[i - 1] == b[j - 1]; i--, j--)
        length++;
    return length;
}

static int compare_backwards(const char *a, const char *b) {
    size_t tail = shared_tail(a, b);
    size_t i = strlen(a) - tail;
    size_t j = strlen(b) - tail;
    return (i ? (unsigned char)a[i - 1] : 0) - (j ? (unsigned char)b[j - 1] : 0);
}

static int by_path_backwards(const void *left, const void *right) {
    return compare_backwards(*(const char *const *)left, *(const char *const *)right);
}

static struct files list_files(const struct profile *profile) {
    uint32_t frames = profile_sizes(profile).frames;
    struct files files = {(const char **)calloc(frames, sizeof *files.paths), 0};
    if (!files.paths)
        return files;
    for (uint32_t id = 0; id < frames; id++)
        if (frame_is_line(profile_frame(profile, id)))
            files.paths[files.count++] = profile_frame(profile, id)->file;
    qsort((void *)files.paths, files.count, sizeof *files.paths, by_path_backwards);
    return files;
}

// NULL if there are none.
static const char *most_alike(struct files files, const char *path) {
    size_t low = 0;
    for (size_t high = files.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_backwards(files.paths[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const char *below = low ? files.paths[low - 1] : NULL;
    const char *above = low < files.count ? files.paths[low] : NULL;
    return !above || (below && shared_tail(below, path) > shared_tail(above, path)) ? below : above;
}

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char **moved_files_follow(const struct profile *before, const struct profile *after) {
    struct files old = list_files(before);
    struct files new = list_files(after);
    uint32_t frames = profile_sizes(before).frames;
    const char **followed = old.paths && new.paths ? (const char **)calloc(frames, sizeof *followed) : NULL;
    for (uint32_t id = 0; followed && id < frames; id++) {
        const struct frame *frame = profile_frame(before, id);
        const char *heir = frame_is_line(frame) ? most_alike(new, frame->file) : NULL;
        bool is_same =
            heir && strcmp(name_of(heir), name_of(frame->file)) == 0 && most_alike(old, heir) == frame->file;
        followed[id] = is_same ? heir : frame->file;
    }
    free((void *)old.paths);
    free((void *)new.paths);
    return followed;
}
