import ctypes

import gpu
from steps import flood

gpu.attach()
flood(20_000)
for _ in range(50):
    flood(100)
    gpu.made_by("cuMemAlloc_v2", ctypes.c_size_t(4096))
stream = gpu.new_stream()


def fill():
    for _ in range(200):
        gpu.spin(0.01, stream)


gpu.replay(gpu.capture(stream, fill), stream)
gpu.synchronise()
