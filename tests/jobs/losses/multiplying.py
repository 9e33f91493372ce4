import time

import gpu
from given import multiplier

gpu.attach()
nvtx, stream = gpu.nvtx(), gpu.new_stream()
if multiplier == "ranges":
    exec("def launch():\n" + 10 * "    gpu.spin(0)\n", made := {"gpu": gpu})
    for shift in range(100):  # the first round uses every name
        for row in range(100):
            nvtx.push(b"row %d" % row), nvtx.push(b"column %d" % ((row + shift) % 100))
            made["launch"]()
            nvtx.pop(), nvtx.pop()
else:
    exec("def launch():\n" + 800 * "    gpu.spin(0, stream)\n", made := {"gpu": gpu, "stream": stream})
    graph = gpu.capture(stream, made["launch"])
    for step in range(110):
        nvtx.push(b"step %d" % step)
        gpu.replay(graph, stream), gpu.synchronise()
        nvtx.pop()
time.sleep(1)
gpu.spin(1, name=b"later")  # later
gpu.synchronise()
