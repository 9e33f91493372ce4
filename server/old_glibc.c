// A libevent that was built with glibc 2.36 takes these from it, which would keep the program from starting
// on any older one. The server itself asks for no random numbers.
#include <errno.h>
#include <stdint.h>
#include <sys/random.h>

uint32_t arc4random(void);
void arc4random_buf(void *buffer, size_t size);

void arc4random_buf(void *buffer, size_t size) {
    for (char *rest = buffer; size;) {
        ssize_t got = getrandom(rest, size, 0);
        if (got < 0 && errno != EINTR)
            __builtin_trap();
        rest += got > 0 ? got : 0;
        size -= got > 0 ? (size_t)got : 0;
    }
}

uint32_t arc4random(void) {
    uint32_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}
