import os

import gpu

import cuflame


def census():
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))


gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.01, stream) for _ in range(5)])
for turn in range(100):
    assert cuflame.start(output="out") and cuflame.start()
    for _ in range(turn % 7):
        gpu.spin(0.01)
    gpu.replay(graph, stream)
    totals = cuflame.stop().summary().totals
    assert (totals.kernels, totals.unattributed, totals.dropped) == (5 + turn % 7, 0, 0), (turn, totals)
    gpu.spin(0.01)
    gpu.synchronise()
    if turn == 10:
        early = census()
assert census() <= early, (early, census())
assert cuflame.stop().error == "recording had not started"
assert len(os.listdir("out")) == 200
