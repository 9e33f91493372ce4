// Times the MPI calls that libcuflame-mpi.so passes on.
#pragma once

#include "collector/adapters/mpi/listener.h"

extern const struct mpi_listener mpi_adapter;
