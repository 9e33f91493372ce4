import gpu
from steps import kernels

import cuflame

with cuflame.profile() as first:  # before CUDA has started
    gpu.attach()
    for name in (b"first", b"before", b"outer", b"inner", b"after"):
        gpu.kernel(name)
    gpu.spin(1, name=b"first")
gpu.spin(200, name=b"before")
with cuflame.profile() as outer:
    gpu.spin(200, name=b"outer")
    with cuflame.profile() as inner:
        gpu.spin(1, name=b"inner")
    gpu.spin(1, name=b"outer")
gpu.spin(1, name=b"after")
gpu.synchronise()
assert kernels(first) == {"first": 1}
assert kernels(inner) == {"inner": 1}
assert kernels(outer) == {"inner": 1, "outer": 2}
