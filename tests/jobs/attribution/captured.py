import gpu

import cuflame

gpu.attach()
stream = gpu.new_stream()


def work():
    gpu.spin(0.01, stream)  # first
    gpu.spin(0.01, stream)  # second
    gpu.spin(0.01, stream, b"other")  # third


gpu.kernel(b"other")
with cuflame.paused():
    older = gpu.capture(stream, work)
graph = gpu.capture(stream, work)  # capture
for _ in range(7):
    gpu.replay(graph, stream)  # replay
gpu.replay(older, stream)  # older
gpu.synchronise()
