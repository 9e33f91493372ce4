"""Launches until its input ends, and then says how often."""

import select
import sys
from pathlib import Path

import gpu

gpu.attach()
print("started", flush=True)
launches = 0
while not select.select([sys.stdin], [], [], 0.005)[0]:  # loop
    gpu.spin(1)  # launches
    gpu.synchronise()
    launches += 1
print("libcupti" in Path("/proc/self/maps").read_text(), launches)
