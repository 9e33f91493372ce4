from ctypes import c_size_t

import gpu

gpu.attach()
for address in [gpu.made_by("cuMemAllocManaged", c_size_t(1 << 20), 1) for _ in range(1030)]:
    gpu.call("fake_cuda_touch", address, c_size_t(4096), 1)
gpu.synchronise()
