import ctypes

import gpu
from given import library
from steps import flood

ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
gpu.attach()


@ctypes.CFUNCTYPE(None)
def progress():
    gpu.spin(2)
    gpu.synchronise()
    gpu.synchronise()


for _ in range(600):
    flood(300)
    ctypes.CDLL(None).MPI_Probe(progress)
print(600 * 301)
