import os

import gpu

gpu.attach()
for _ in range(10):
    gpu.spin(20 if os.environ["RANK"] == "1" else 2)
gpu.synchronise()
