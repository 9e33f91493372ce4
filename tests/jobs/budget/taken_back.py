import ctypes

import gpu
from given import bare_client

import cuflame

gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.01, stream) for _ in range(20)])


def replay():
    gpu.replay(graph, stream)
    gpu.synchronise()


with cuflame.paused():
    tool = ctypes.CDLL(bare_client)
    tool.bare_start()
    replay()
    tool.bare_rest()
    replay()
replay()
replay()
