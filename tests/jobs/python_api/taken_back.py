import ctypes

import gpu
from steps import kernels

import cuflame

gpu.attach()
with cuflame.paused():
    ctypes.CDLL(f"{gpu.BUILD}/programs/libbare_client.so").InitializeInjection()
    gpu.spin(1)
with cuflame.profile() as p:
    with cuflame.paused():  # with no other tool
        gpu.spin(1)
    gpu.spin(1)
assert kernels(p) == {"spin": 1}
