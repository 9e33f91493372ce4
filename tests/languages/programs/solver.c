// Its argument is the number of steps. Each waits for the GPU, and then leaves it idle.
#include "driver.h"

#include <stdlib.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void clear_halo(const char *token) {
    gpu_spin(token ? 100 : 200); // halo
}

static __attribute__((noinline)) void step(void) {
    clear_halo("secret"); /* first */
    gpu_spin(300);        // interior
    clear_halo(NULL);     // second
    gpu_wait();           // planted
    usleep(400);
}

int main(int count, char **arguments) {
    gpu_attach();
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 1; left > 0; left--)
        step(); // loop
    return 0;
}
