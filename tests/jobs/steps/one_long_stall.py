import time

import gpu
from given import kernel_ms, pause_s, paused, steps

gpu.attach()
for step in range(steps):
    gpu.spin(kernel_ms)
    gpu.synchronise()
    time.sleep(pause_s if step in paused else 0.002)
