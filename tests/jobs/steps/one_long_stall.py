import time

import gpu

gpu.attach()
for step in range(8):
    gpu.spin(125)
    gpu.synchronise()
    time.sleep(2 if step == 3 else 0.002)
