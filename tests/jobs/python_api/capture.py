import gpu
from steps import kernels

import cuflame

gpu.attach()
stream = gpu.new_stream()


def queue_work():
    with cuflame.profile() as p:
        gpu.spin(1, stream)
    assert kernels(p) == {}


with cuflame.profile() as whole:
    gpu.replay(gpu.capture(stream, queue_work), stream)
assert kernels(whole) == {"spin": 1}
