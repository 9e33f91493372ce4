// What libcuflame-mpi.so asks of libcuflame.so. It is private to the two.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MPI_LISTENER_VERSION = 1 };

// These run on the thread that makes the call, and may change errno. `frame` is an address in the stack frame
// that forwards it.
struct mpi_listener {
    // False if the call is not timed: nothing records, or it lies within another. `name` lasts for ever.
    bool (*enter)(const char *name, uintptr_t frame);
    void (*leave)(uintptr_t frame);
};

// NULL for another version. Starts the recording that the driver would start later.
const struct mpi_listener *cuflame_mpi_listener(int version);
