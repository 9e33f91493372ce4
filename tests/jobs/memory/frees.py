from ctypes import byref, c_size_t, c_void_p

import gpu
from steps import mib

gpu.attach()
kept = gpu.made_by("cuMemAlloc_v2", mib(10))  # kept
for _ in range(50):
    passing = gpu.made_by("cuMemAlloc_v2", mib(4))  # passing
    gpu.call("cuMemFree_v2", passing)
stream = gpu.new_stream()
pooled = [gpu.made_by("cuMemAllocAsync", mib(size), stream) for size in (20, 2)]  # pooled
gpu.call("cuMemFreeAsync", pooled[0], stream)
gpu.made_by("cuMemAllocPitch_v2", byref(c_size_t()), c_size_t(1000), c_size_t(1024), 4)  # pitched
assert gpu.driver.cuMemAlloc_v2(byref(c_void_p()), mib(1 << 30)) != 0


def only_nodes():
    gpu.call("cuMemFreeAsync", gpu.made_by("cuMemAllocAsync", mib(64), stream), stream)


gpu.capture(stream, only_nodes)
gpu.synchronise()
