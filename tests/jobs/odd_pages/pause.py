import time

import gpu

import cuflame


def work():
    for _ in range(40):
        gpu.spin(10)
    gpu.synchronise()


gpu.attach()
work()
with cuflame.paused():
    time.sleep(1.5)
work()
