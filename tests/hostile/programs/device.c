// Preloaded, it makes /dev/zero pass for /dev/nvidiactl, which the stand-in cannot open.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int fstatat(int descriptor, const char *path, struct stat *status, int flags) {
    int result = (int)syscall(SYS_newfstatat, descriptor, path, status, flags);
    if (result == 0 && status->st_rdev == makedev(1, 5))
        status->st_rdev = makedev(195, 255);
    return result;
}
