from ctypes import c_size_t

import gpu

for _turn in range(3):
    gpu.attach()
    gpu.made_by("cuMemAlloc_v2", c_size_t(8 << 20))
    for _ in range(10):
        gpu.spin(0.01)  # awaited
    gpu.synchronise()
    gpu.spin(20)  # in flight
    print(gpu.driver.cuDevicePrimaryCtxReset_v2(0))
    gpu.kernels.clear()
