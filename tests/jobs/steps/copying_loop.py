"""A loop that mostly copies, and the steps that follow it."""

import ctypes
import time

import gpu
from given import kernel_ms

gpu.attach()
size = ctypes.c_size_t(256 << 20)
source = ctypes.create_string_buffer(size.value)
target = gpu.made_by("cuMemAlloc_v2", size)
for _ in range(110):
    gpu.call("cuMemcpyHtoDAsync_v2", target, source, size, None)
    gpu.spin(kernel_ms, name=b"first")
    gpu.synchronise()
for _ in range(15):
    gpu.spin(10, name=b"step")
    gpu.synchronise()
    time.sleep(0.05)
