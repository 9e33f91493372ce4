import ctypes

import gpu
from given import edge

gpu.attach()
gpu.spin(0.001)
use_up = ctypes.CDLL(f"{gpu.BUILD}/programs/libhostile_ids.so").use_up_ids
use_up.restype = ctypes.c_uint32
before = use_up(gpu.driver.cuDeviceGetCount, ctypes.c_uint32(edge - 500))
for _ in range(1000):
    gpu.spin(0.001)  # first
    gpu.spin(0.001)  # second
gpu.synchronise()
assert before < edge and (use_up(gpu.driver.cuDeviceGetCount, 0) - edge) % (1 << 32) < 10_000
