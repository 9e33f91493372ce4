// Stalls the sync of each file with SUFFIX in its name, for as long as there is a file called "stall".
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int fsync(int file) {
    char link[64];
    char path[PATH_MAX] = "";
    (void)snprintf(link, sizeof link, "/proc/thread-self/fd/%d", file);
    while (readlink(link, path, sizeof path - 1) > 0 && strstr(path, SUFFIX) && access("stall", F_OK) == 0) {
        close(creat("stalled", 0600));
        usleep(10000);
    }
    return 0;
}
