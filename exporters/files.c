#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// No stdio here: a child forked meanwhile would flush its copy of the buffer into the file when it exits.
static int write_from(const char *path, int flags, int64_t offset, const char *data, size_t size) {
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0666);
    if (descriptor < 0)
        return -errno;
    int result = offset && lseek(descriptor, offset, SEEK_SET) < 0 ? -errno : 0;
    for (size_t done = 0; done < size && result == 0;) {
        ssize_t wrote = write(descriptor, data + done, size - done);
        done += wrote > 0 ? (size_t)wrote : 0;
        if (wrote < 0 && errno != EINTR)
            result = -errno;
    }
    return close(descriptor) < 0 && result == 0 ? -errno : result;
}

int file_replace(const char *path, const void *data, size_t size, struct error *error) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    char temporary[PATH_MAX];
    int length = snprintf(temporary, sizeof temporary, "%.*s.%.200s.%d.tmp", folder_length, path,
                          path + folder_length, getpid());
    if (length >= (int)sizeof temporary)
        return error_set(error, -ENAMETOOLONG, "cannot write %.200s...: the path is too long", path);
    int result = write_from(temporary, O_CREAT | O_TRUNC, 0, data, size);
    if (result == 0 && rename(temporary, path) < 0)
        result = -errno;
    if (result == 0)
        return 0;
    unlink(temporary);
    errno = -result;
    return error_set(error, result, "cannot write %s: %m", path);
}

int file_write_at(const char *path, int64_t offset, const void *data, size_t size, struct error *error) {
    int result = write_from(path, 0, offset, data, size);
    errno = -result;
    return result < 0 ? error_set(error, result, "cannot write %s: %m", path) : 0;
}

int folder_make(const char *path, struct error *error) {
    char above[PATH_MAX];
    for (size_t i = 1; i < sizeof above && path[i - 1]; i++) {
        above[i - 1] = path[i - 1];
        above[i] = '\0';
        bool is_folder_name = path[i] == '/' || !path[i];
        if (is_folder_name && access(above, F_OK) < 0 && mkdir(above, 0777) < 0 && errno != EEXIST)
            return error_set(error, -errno, "cannot make the folder %s: %m", path);
    }
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(error, -ENOTDIR, "cannot write to %s: it is not a folder", path);
    return access(path, W_OK | X_OK) == 0
               ? 0
               : error_set(error, -EACCES, "cannot write to the folder %s: %m", path);
}
