import threading
import time

import gpu
from given import when
from other_tool import load
from steps import work

other = load()
gpu.attach()


def launch_in(seconds):
    threading.Timer(seconds, lambda: (gpu.attach(), work(1, b"ours"))).start()


work(1, b"ours")
for _ in range(3):  # rounds without a record
    time.sleep(0.1)
    gpu.synchronise()
if when == "before":
    launch_in(0.1)
other.torch_start()
if when == "after":
    launch_in(0.3)
other.torch_stop()
