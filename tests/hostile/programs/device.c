// Preloaded, it makes /dev/zero pass for /dev/nvidiactl, which the stand-in cannot open.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

int fstat(int descriptor,
          struct stat *status) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    int result = fstatat(descriptor, "", status, AT_EMPTY_PATH);
    if (result == 0 && status->st_rdev == makedev(1, 5))
        status->st_rdev = makedev(195, 255);
    return result;
}
