#include "collector/sources/cupti/client/driver_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

// /dev/nvidiactl, which the driver keeps open for as long as it is in use.
enum { CONTROL_MAJOR = 195, CONTROL_MINOR = 255, SEARCHED_DESCRIPTORS = 1024, NONE = -1 };

// Other threads may open and close it meanwhile. That is harmless, but ThreadSanitizer reports it of fstat.
static bool look_at(int descriptor, struct stat *status) {
    return fstatat(descriptor, "", status, AT_EMPTY_PATH) == 0;
}

static bool is_control(int descriptor) {
    struct stat status;
    return look_at(descriptor, &status) && S_ISCHR(status.st_mode) &&
           status.st_rdev == makedev(CONTROL_MAJOR, CONTROL_MINOR);
}

static int find_control(void) {
    for (int descriptor = 0; descriptor < SEARCHED_DESCRIPTORS; descriptor++)
        if (is_control(descriptor))
            return descriptor;
    return NONE;
}

bool driver_files_are_open(void) {
    return find_control() != NONE;
}

bool driver_files_are_gone(bool has_context, bool only_if_reused) {
    static int known = NONE;
    static bool has_none; // as under WSL
    if (known == NONE ? has_none : is_control(known))
        return false;
    int found = find_control();
    if (found == NONE && known != NONE)
        return !only_if_reused || look_at(known, &(struct stat){0});
    known = found;
    has_none = has_context;
    return false;
}
