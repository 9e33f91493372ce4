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
    size = ctypes.c_size_t(4 << 20)
    for _ in range(60):
        time.sleep(0.05)
        weights = gpu.made_by("cuMemAlloc_v2", size)
        gpu.call("cuMemcpyHtoDAsync_v2", weights, ctypes.create_string_buffer(size.value), size, None)
        gpu.spin(0.005, name=b"cast")


def call_library_model(turns, method):
    for _ in range(turns):
        module._call_impl(method, gpu)
        gpu.synchronise()


gpu.attach()
if "model" in shape:
    sys.path.insert(0, sys.argv[1])
    import module
if shape.startswith("loads"):
    load_weights()
if shape == "loads-then-starved-first":
    starve(60, 50, 2)
if shape == "loads-then-computes":
    time.sleep(0.5)
    for _ in range(40):
        gpu.spin(35, name=b"first")
        gpu.synchronise()
if shape in ("other-model-first", "model-warms-up"):
    call_library_model(60, module.plan_and_run)
for _ in range(3):
    if shape == "in-turns":
        starve(40, 10, 10)
    if shape == "model-warms-up":
        call_library_model(25, module.run_planned)
        continue
    if shape.startswith("other-model"):
        call_library_model(25, module.run_other)
        continue
    for _ in range(25):
        gpu.spin(30, name=b"step")
        gpu.synchronise()
if shape == "other-model-last":
    call_library_model(60, module.plan_and_run)
if shape == "model-starved-last":
    starve(60, 50, 2, lambda kernel_ms: module._call_impl(forward, kernel_ms))
