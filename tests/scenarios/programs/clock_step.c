// Preloaded, it lets a program set the system's clock for itself alone.
#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

static atomic_long step_s;

void step_clock(long seconds) {
    step_s += seconds;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    static __typeof__(clock_gettime) *_Atomic real;
    if (!real)
        real = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock, now);
    now->tv_sec += result == 0 && clock == CLOCK_REALTIME ? step_s : 0;
    return result;
}
