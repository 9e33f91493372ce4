import ctypes
import time

import gpu

gpu.attach()
size = ctypes.c_size_t(64 << 20)
device, host = gpu.made_by("cuMemAlloc_v2", size), gpu.made_by("cuMemAllocHost_v2", size)
end = time.monotonic() + 1
while time.monotonic() < end:
    gpu.call("cuMemcpyHtoDAsync_v2", device, host, size, None)
    gpu.synchronise()
