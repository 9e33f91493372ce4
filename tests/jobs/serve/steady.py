import os
import select
import sys

import gpu

gpu.attach()
while not select.select([sys.stdin], [], [], 0.05)[0]:
    gpu.spin(0.1)
    if os.environ["RANK"] == "1":
        gpu.driver.cuLaunchKernel(*gpu.launch_arguments(5))
    gpu.synchronise()
