#include "base/source_file.h"

#include "base/clock.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_SOURCE_BYTES = 4 << 20 };

bool source_file_read(const char *path, struct source_file *file) {
    struct stat status;
    // Even to open a device can do something.
    if (fnmatch("/*.py", path, 0) != 0 || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size > MAX_SOURCE_BYTES)
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    size_t size = (size_t)status.st_size;
    char *text = calloc(1, size + 1);
    bool is_read = text && read(descriptor, text, size) == (ssize_t)size;
    close(descriptor);
    if (is_read)
        *file = (struct source_file){
            {text, size}, (uint32_t)crc32(0, (const Bytef *)text, (uInt)size), status.st_mtime * SECOND};
    else
        free(text);
    return is_read;
}
