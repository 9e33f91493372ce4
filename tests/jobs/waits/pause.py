import time

import gpu

import cuflame

gpu.attach()
gpu.spin(1)
with cuflame.paused():
    time.sleep(0.3)
gpu.spin(1)
gpu.synchronise()
