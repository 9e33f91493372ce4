import gpu
from mpi4py import MPI

world = MPI.COMM_WORLD


def add_on_gpu(*_):
    gpu.spin(200)
    gpu.synchronise()


gpu.attach()
gpu.spin(0)
world.Barrier()
began = MPI.Wtime()
world.Allreduce(bytearray(1), bytearray(1), MPI.Op.Create(add_on_gpu))
if world.rank == 0:
    print(MPI.Wtime() - began)
