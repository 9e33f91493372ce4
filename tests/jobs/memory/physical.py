from ctypes import c_int, c_size_t, c_uint64, c_void_p

import gpu
from steps import mib

gpu.attach()
pinned_on_device_0 = (c_int * 8)(1, 0, 1, 0)
none = c_uint64(0)
space = gpu.made_by("cuMemAddressReserve", mib(6), c_size_t(0), none, none).value
for at in range(3):
    handle = gpu.made_by("cuMemCreate", mib(2), pinned_on_device_0, none)  # create
    gpu.call("cuMemMap", c_void_p(space + (at << 21)), mib(2), c_size_t(0), handle, none)
    gpu.call("cuMemRelease", handle)
gpu.call("cuMemUnmap", c_void_p(space), mib(4))
