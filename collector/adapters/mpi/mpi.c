#include "collector/adapters/mpi/mpi.h"

#include "collector/adapters/adapter.h"

static bool enter(const char *name, uintptr_t frame) {
    return adapter_enter_call(name, CALL_MPI, frame);
}

const struct mpi_listener mpi_adapter = {enter, adapter_leave_call};
