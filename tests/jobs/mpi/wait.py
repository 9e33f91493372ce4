import time

import gpu
from mpi4py import MPI

world = MPI.COMM_WORLD
gpu.attach()
for _ in range(40):
    gpu.spin(0.1)
    time.sleep(0.01 * world.rank)
    world.Barrier()
