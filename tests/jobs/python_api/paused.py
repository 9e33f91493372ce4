import ctypes
import time

import gpu
from steps import kernels

import cuflame

gpu.attach()
gpu.spin(100, name=b"before")
with cuflame.profile() as p:
    with cuflame.paused():
        ctypes.CDLL(f"{gpu.BUILD}/programs/libbare_client.so").InitializeInjection()
        with cuflame.paused():
            gpu.spin(1)
        gpu.spin(1)
        time.sleep(2)
    gpu.spin(1, name=b"after")
assert kernels(p) == {"after": 1}, p.summary()
assert p.summary().processes[0].recorded_ns < 1.9e9
