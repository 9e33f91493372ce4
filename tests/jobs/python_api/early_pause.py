import gpu

import cuflame

with cuflame.paused():
    gpu.attach()
    gpu.spin(1)
    gpu.synchronise()
gpu.spin(1, name=b"after")
gpu.synchronise()
