import sys

import gpu
from mpi4py import MPI

import cuflame

world = MPI.COMM_WORLD
world.Barrier()
with cuflame.paused():
    world.Bcast(bytearray(1))
gpu.nvtx().push(b"halo")
with cuflame.label(step="last"):
    world.Barrier()
gpu.nvtx().pop()
gpu.attach()
gpu.spin(1)
gpu.synchronise()
cuflame.stop()
world.Bcast(bytearray(1))
sys.exit(3)
