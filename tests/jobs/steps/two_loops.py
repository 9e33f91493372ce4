"""A loop that has most of the GPU time, and one that the host holds up."""

import ctypes
import sys
import time

import gpu
from given import shape


def forward(kernel_ms):
    gpu.spin(kernel_ms, name=b"starved")


def starve(turns, host_ms, kernel_ms, model=forward):
    for _ in range(turns):
        time.sleep(host_ms / 1000)  # planted
        model(kernel_ms)
        gpu.synchronise()


def load_weights():
    size = ctypes.c_size_t(1 << 20)
    weights = gpu.made_by("cuMemAlloc_v2", size)
    for _ in range(60):
        time.sleep(0.05)
        gpu.call("cuMemcpyHtoDAsync_v2", weights, ctypes.create_string_buffer(size.value), size, None)


gpu.attach()
if shape.startswith("loads"):
    load_weights()
if shape == "loads-then-starved-first":
    starve(60, 50, 2)
for _ in range(3):
    if shape == "in-turns":
        starve(40, 10, 10)
    for _ in range(25):
        gpu.spin(30, name=b"step")
        gpu.synchronise()
if shape == "model-starved-last":
    sys.path.insert(0, sys.argv[1])
    from module import _call_impl

    starve(60, 50, 2, lambda kernel_ms: _call_impl(forward, kernel_ms))
