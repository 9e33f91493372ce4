import ctypes

import gpu

import cuflame

nvml = ctypes.CDLL("libnvidia-ml.so.1")
gpu.attach()
nvml.nvmlInit_v2()
cuflame.start()
gpu.spin(200)
gpu.synchronise()
cuflame.stop()
assert (nvml.nvmlShutdown(), nvml.nvmlShutdown()) == (0, 1)  # the program's own, and then none is left
