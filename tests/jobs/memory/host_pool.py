import ctypes
import struct

import gpu

gpu.attach()
for place, mib in (1, 2), (3, 512):  # the device, and the host's first NUMA node
    pool = gpu.made_by("cuMemPoolCreate", struct.pack("<iiii72x", 1, 0, place, 0))
    gpu.made_by("cuMemAllocFromPoolAsync", ctypes.c_size_t(mib << 20), pool, None)
gpu.synchronise()
