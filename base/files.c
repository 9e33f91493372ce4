#include "base/files.h"

#include "base/file_thread.h"
#include "base/memory_stream.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum { MAX_ACL_BYTES = 4096 };

struct writing {
    const char *path;
    int flags;
    int64_t offset;
    const char *data;
    size_t size;
    const char *replaces; // NULL, or the file that `path` is to be renamed to
    int result;
    file_producer *produce; // in place of `data`
    const void *context;
    int descriptor;
};

// No ordinary stream here: a child forked meanwhile would flush its copy of the buffer into the file at exit.
static int write_all(int descriptor, const struct writing *writing) {
    if (writing->offset && lseek(descriptor, writing->offset, SEEK_SET) < 0)
        return -errno;
    for (size_t done = 0; done < writing->size;) {
        ssize_t wrote = write(descriptor, writing->data + done, writing->size - done);
        done += wrote > 0 ? (size_t)wrote : 0;
        if (wrote < 0 && errno != EINTR)
            return -errno;
    }
    return 0;
}

static ssize_t write_piece(void *argument, const char *data, size_t size) {
    struct writing *writing = argument;
    if (writing->result == 0)
        writing->result = write_all(writing->descriptor, &(struct writing){.data = data, .size = size});
    writing->size += size;
    return writing->result == 0 ? (ssize_t)size : 0;
}

static int write_produced(int descriptor, struct writing *writing) {
    char buffer[1 << 16];
    writing->descriptor = descriptor;
    FILE *out = private_stream_open(writing, write_piece);
    if (!out)
        return -ENOMEM;
    (void)setvbuf(out, buffer, _IOFBF, sizeof buffer);
    int result = writing->produce(out, writing->context);
    (void)fclose(out);
    return result < 0 ? result : writing->result;
}

// Gives a file that only its owner may read the access of the old one. If a step fails, the permissions stay
// the stricter ones.
static void copy_access(int descriptor, const char *old_path, const struct stat *old) {
    bool has_group = fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    char acl[MAX_ACL_BYTES];
    ssize_t acl_size = getxattr(old_path, ACL_ATTRIBUTE, acl, sizeof acl);
    if (acl_size >= 0) {
        if (has_group)
            (void)fsetxattr(descriptor, ACL_ATTRIBUTE, acl, (size_t)acl_size, 0);
    } else if (errno == ENODATA || errno == ENOTSUP) {
        // The folder may have passed an ACL on to the new file.
        bool has_no_acl =
            fremovexattr(descriptor, ACL_ATTRIBUTE) == 0 || errno == ENODATA || errno == ENOTSUP;
        // Under another group, anybody may have moved between the group and the others.
        mode_t common = old->st_mode & (old->st_mode >> 3) & S_IRWXO;
        if (has_no_acl)
            (void)fchmod(descriptor, has_group ? old->st_mode & ACCESSPERMS
                                               : (old->st_mode & S_IRWXU) | common << 3 | common);
    }
    (void)!fchown(descriptor, old->st_uid, (gid_t)-1);
}

static void write_here(void *argument) {
    struct writing *writing = argument;
    struct stat old;
    bool has_old = writing->replaces && stat(writing->replaces, &old) == 0 && S_ISREG(old.st_mode);
    int descriptor =
        open(writing->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | writing->flags, has_old ? 0600 : 0666);
    if (descriptor < 0) {
        writing->result = -errno;
        return;
    }
    if (has_old)
        copy_access(descriptor, writing->replaces, &old);
    int result = writing->produce ? write_produced(descriptor, writing) : write_all(descriptor, writing);
    // Without the sync, a crash of the machine could keep the rename and lose the content. EINVAL: it cannot
    // be synced.
    if (result == 0 && writing->replaces && writing->size && fsync(descriptor) < 0 && errno != EINVAL)
        result = -errno;
    writing->result = close(descriptor) < 0 && result == 0 ? -errno : result;
}

static int write_file(struct writing writing) {
    file_thread_run(write_here, &writing);
    return writing.result;
}

int file_append(const char *path, const void *data, size_t size) {
    return write_file((struct writing){path, O_APPEND, .data = data, .size = size});
}

static int replace(const char *path, struct writing content, struct error *error) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    // Not by the pid, which containers and hosts that share a folder can have in common.
    char temporary[PATH_MAX];
    int length = snprintf(temporary, sizeof temporary, "%.*s.%.200s.%016" PRIx64 ".tmp", folder_length, path,
                          path + folder_length, random_bits());
    if (length >= (int)sizeof temporary)
        return error_set(error, -ENAMETOOLONG, "cannot write %.200s...: the path is too long", path);
    content.path = temporary;
    content.flags = O_CREAT | O_EXCL;
    content.replaces = path;
    int result = write_file(content);
    if (result == 0 && rename(temporary, path) < 0)
        result = -errno;
    if (result == 0)
        return 0;
    unlink(temporary);
    errno = -result;
    return error_set(error, result, "cannot write %s: %m", path);
}

int file_replace(const char *path, const void *data, size_t size, struct error *error) {
    return replace(path, (struct writing){.data = data, .size = size}, error);
}

int file_replace_by(const char *path, file_producer *produce, const void *context, struct error *error) {
    return replace(path, (struct writing){.produce = produce, .context = context}, error);
}

int file_write_at(const char *path, int64_t offset, const void *data, size_t size, struct error *error) {
    int result = write_file((struct writing){path, .offset = offset, .data = data, .size = size});
    errno = -result;
    return result < 0 ? error_set(error, result, "cannot write %s: %m", path) : 0;
}

bool input_is_folder(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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
