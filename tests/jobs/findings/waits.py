import sys
import time
from ctypes import c_size_t

import gpu

gpu.attach()
driver, size = gpu.driver, c_size_t(32 << 20)
on_gpu = gpu.made_by("cuMemAlloc_v2", size)
for _ in range(20):
    gpu.spin(30)
    if sys.argv[1] == "waits":
        driver.cuCtxSynchronize()  # planted
    time.sleep(0.01)
gpu.synchronise()
