import threading
import time

import gpu
from given import turn
from other_tool import load
from steps import work

import cuflame

other = load()
gpu.attach()
counts = []


def launch():
    gpu.attach()
    stream = gpu.new_stream()
    while going:
        gpu.spin(1, stream)
    with cuflame.profile() as p:
        work(5, b"spin")
    counts.append(p.summary().totals.kernels)


going = True
thread = threading.Thread(target=launch)
thread.start()
time.sleep(0.3)
if turn == "pause":
    with cuflame.paused():
        time.sleep(0.1)
else:
    other.torch_start()
    other.torch_stop()
going = False
thread.join()
assert counts == [5], counts
