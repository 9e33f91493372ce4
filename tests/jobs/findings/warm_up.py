import sys
import time
from ctypes import c_size_t

import gpu

gpu.attach()
driver, size = gpu.driver, c_size_t(32 << 20)
on_gpu = gpu.made_by("cuMemAlloc_v2", size)
for _ in range(int(sys.argv[1])):
    time.sleep(0.05)
    driver.cuLaunchKernel(*gpu.launch_arguments(1))
gpu.spin(100)
gpu.synchronise()
