import time
from ctypes import c_size_t

import gpu

gpu.attach()
address = gpu.made_by("cuMemAllocManaged", c_size_t(1 << 24), 1)
for _ in range(10):
    gpu.spin(1)
    time.sleep(0.02)
    gpu.call("fake_cuda_touch", address, c_size_t(1 << 20), 1)
gpu.synchronise()
