from ctypes import c_size_t, c_void_p

import gpu

gpu.attach()


def touch(address, mib, on_device):
    gpu.call("fake_cuda_touch", c_void_p(address), c_size_t(mib << 20), on_device)


touch(1 << 50, 1, 1)  # nothing is watched yet
first = gpu.made_by("cuMemAllocManaged", c_size_t(64 << 20), 1)  # first
touch(first.value + 4096, 16, 1)
gpu.call("cuMemFree_v2", first)
second = gpu.made_by("cuMemAllocManaged", c_size_t(64 << 20), 1)  # second
assert first.value == second.value
touch(second.value, 8, 0)
touch(1 << 50, 2, 1)
gpu.spin(1)
gpu.synchronise()
