// Passes a call on to MPI, and has libcuflame.so time it.
//
// Every argument of a blocking call is an integer or a pointer, in any MPI and any language, and so is the
// hidden length of a Fortran string. So a call is a row of machine words. The longest, Fortran's
// MPI_Sendrecv, has 13; a shorter one is passed on with words after it that MPI never reads.
#pragma once

#include "collector/adapters/mpi/preload/routes.h"

typedef uintptr_t word;

#define PARAMETERS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m

typedef word mpi_function(PARAMETERS);

// `name` is the call's in C, and `caller` a return address.
word forward(const char *symbol, const char *name, struct routes *routes, const void *caller,
             const word *arguments);
