from ctypes import c_size_t, create_string_buffer

import gpu
from given import is_pinned

gpu.attach()
driver, size = gpu.driver, c_size_t(32 << 20)
on_gpu = gpu.made_by("cuMemAlloc_v2", size)
on_host = gpu.made_by("cuMemAllocHost_v2", size) if is_pinned else create_string_buffer(size.value)
gpu.spin(100)
for _ in range(100):
    driver.cuMemcpyHtoDAsync_v2(on_gpu, on_host, size, None)  # planted
gpu.synchronise()
