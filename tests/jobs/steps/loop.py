"""Start-up, a loop of 40 steps in one of several shapes, and teardown."""

import time

import gpu
from given import shape

gpu.attach()
for _ in range(30):
    gpu.spin(2, name=b"load")
gpu.synchronise()
time.sleep(0.6)
for step in range(40):
    if shape == "accumulates":
        for _ in range(4):
            gpu.spin(9, name=b"micro")
        gpu.spin(4, name=b"update")
    elif shape == "inner-loop":
        for _ in range(10):
            gpu.spin(4, name=b"layer")
    else:
        gpu.spin(120 if shape == "warms-up" and step < 4 else 40, name=b"step")
    gpu.synchronise()
    if shape == "evaluates" and step % 8 == 7:
        for _ in range(4):
            gpu.spin(50, name=b"evaluate")
        gpu.synchronise()
    if shape == "pauses" and step == 20:
        time.sleep(1)  # once
time.sleep(0.6)
for _ in range(30):
    gpu.spin(2, name=b"unload")
    gpu.synchronise()
    time.sleep(0.02)
