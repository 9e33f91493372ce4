import time

import gpu
from steps import flood

gpu.attach()
start, steps = time.monotonic(), 0
while time.monotonic() < start + 4:
    flood(100)
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1, name=b"wide"))
    gpu.synchronise()
    steps += 1
print(steps, (time.monotonic() - start) / steps * 1e3)
