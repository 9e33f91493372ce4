"""As mpi_job.c. Rank 1 alone uses the GPU, and only after its first MPI calls."""

import sys
import time
from array import array
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD


def wait_for_sum():
    values = array("i", [world.rank + 1])
    world.Allreduce(MPI.IN_PLACE, values)
    return values[0]


def wait_for_neighbour():
    found = array("i", [0])
    world.Sendrecv(array("i", [10 + world.rank]), 1 - world.rank, recvbuf=found)
    return found[0]


def plant(function):
    world.Barrier()
    if world.rank == 1:
        time.sleep(0.2)
    began = MPI.Wtime()
    found = function()
    if world.rank == 0:
        print(f"{function.__name__} took {MPI.Wtime() - began:f}", file=sys.stderr)
        print(function.__name__, found, 0)


plant(wait_for_sum)
# Programs choose their GPU by rank at this point, so nothing may have started the driver.
assert "libcupti" not in Path("/proc/self/maps").read_text()
if world.rank == 1:
    import gpu

    gpu.attach()
    gpu.spin(1)
    gpu.synchronise()
plant(wait_for_neighbour)
