import time

import gpu
from steps import flood

gpu.attach()
start, steps = time.monotonic(), 0
while time.monotonic() < start + 3:
    gpu.spin(0.02)
    flood(100)
    gpu.spin(0.5)
    gpu.synchronise()
    steps += 1
print(steps, (time.monotonic() - start) / steps * 1e3)
