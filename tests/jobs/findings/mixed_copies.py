from ctypes import c_size_t, create_string_buffer

import gpu

gpu.attach()
driver, size = gpu.driver, c_size_t(32 << 20)
on_gpu = gpu.made_by("cuMemAlloc_v2", size)
size = c_size_t(8 << 20)
for on_host in [create_string_buffer(size.value), *199 * [gpu.made_by("cuMemAllocHost_v2", size)]]:
    driver.cuMemcpyHtoDAsync_v2(on_gpu, on_host, size, None)
gpu.synchronise()
