"""For a program whose saves stall while there is a file named "stall"."""

import os
import time

import gpu

import cuflame


def start_until_a_save_stalls():
    gpu.attach()
    cuflame.start(output="out")
    gpu.spin(1)
    open("stall", "w").close()
    while not os.path.exists("stalled"):
        gpu.synchronise()
        time.sleep(0.01)
