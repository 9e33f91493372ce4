import os

import gpu
from slow_save import start_until_a_save_stalls

import cuflame

start_until_a_save_stalls()
with cuflame.profile() as p:
    for _ in range(3):
        gpu.spin(1)
assert p.summary().totals.kernels == 3
os.remove("stall")
