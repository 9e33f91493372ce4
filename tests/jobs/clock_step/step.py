import ctypes
import time

import gpu
from given import seconds

gpu.attach()
for step in (0, seconds, 0):
    gpu.spin(100)
    time.sleep(0.05)
    ctypes.CDLL(None).step_clock(ctypes.c_long(step))
    gpu.synchronise()
    time.sleep(0.3)
