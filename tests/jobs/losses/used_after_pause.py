import time

import gpu

import cuflame

gpu.attach()
gpu.spin(1)
time.sleep(0.2)
with cuflame.paused():
    time.sleep(0.1)
gpu.call("cuCtxSetCurrent", gpu.made_by("cuDevicePrimaryCtxRetain", 1))
gpu.spin(1)
gpu.synchronise()
