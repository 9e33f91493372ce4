from ctypes import c_size_t

import gpu

gpu.attach()
driver, size = gpu.driver, c_size_t(32 << 20)
on_gpu = gpu.made_by("cuMemAlloc_v2", size)
for _ in range(20_000):
    sum(range(500))
    driver.cuLaunchKernel(*gpu.launch_arguments(0.001))  # planted
gpu.synchronise()
