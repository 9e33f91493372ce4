"""A loop that mostly copies, with over half the kernel time of the steps that follow it."""

import ctypes
import time

import gpu

gpu.attach()
size = ctypes.c_size_t(256 << 20)
source = ctypes.create_string_buffer(size.value)
target = gpu.made_by("cuMemAlloc_v2", size)
for _ in range(110):
    gpu.call("cuMemcpyHtoDAsync_v2", target, source, size, None)
    gpu.spin(0.9, name=b"first")
    gpu.synchronise()
for _ in range(15):
    gpu.spin(10, name=b"step")
    gpu.synchronise()
    time.sleep(0.05)
