import os
import threading
import time

import gpu
from given import turn, turns
from other_tool import load
from steps import work

import cuflame

# All share one core, so that threads stand still in the middle of their callbacks.
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
other = load()
gpu.attach()


def take_turn():
    if turn == "pause":
        with cuflame.paused():
            pass
    elif turn == "restart":
        for _ in range(5):
            cuflame.start()
            time.sleep(0.001)
            cuflame.stop(timeout=1)
    else:
        other[f"{turn}_start"]()
        work(2, b"theirs")
        assert other[f"{turn}_stop"]() >= 2


def launch():
    gpu.attach()
    while going:
        gpu.spin(0.001)


going = True
threads = [threading.Thread(target=launch) for _ in range(3)]
[thread.start() for thread in threads]
try:
    for _ in range(turns):
        take_turn()
        time.sleep(0.005)
finally:
    going = False
[thread.join() for thread in threads]
gpu.synchronise()
