#include "base/source_file.h"

#include "base/clock.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_SOURCE_BYTES = 4 << 20 };

static int64_t changed_ns(const struct stat *status) {
    return status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
}

static enum language language_of(const char *path) {
    static const char *const patterns[LANGUAGES] = {
        "/*.py", "/*.@(c|cc|cpp|cxx|C|cu|h|hh|hpp|hxx|cuh|inl|ipp|tpp)", "/*.@([fF]9[05]|[fF]0[38]|cuf|CUF)",
        "/*.@(f|F|for)", "/*.jl"};
    enum language language = 0;
    while (language < LANGUAGES && fnmatch(patterns[language], path, FNM_EXTMATCH) != 0)
        language++;
    return language;
}

bool source_file_read(const char *path, struct source_file *file) {
    struct stat status;
    enum language language = language_of(path);
    // Even to open a device can do something.
    if (language == LANGUAGES || stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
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
            {text, size}, (uint32_t)crc32(0, (const Bytef *)text, (uInt)size), changed_ns(&status), language};
    else
        free(text);
    return is_read;
}

bool source_file_is_older(const struct source_file *file, int64_t time_ns, const char *library) {
    struct stat status;
    return file->changed_ns <= time_ns &&
           (!library || (stat(library, &status) == 0 && file->changed_ns <= changed_ns(&status)));
}
