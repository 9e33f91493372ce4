import gpu
from mpi4py import MPI

world = MPI.COMM_WORLD
gpu.attach()
calls, end = 0, MPI.Wtime() + 2
while MPI.Wtime() < end:
    for _ in range(20):
        gpu.spin(0)
    world.Barrier()
    calls += 1
gpu.synchronise()
print(calls)
