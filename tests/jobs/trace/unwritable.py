import glob
import os
import time

import gpu

gpu.attach()
gpu.spin(1)
while not (found := glob.glob(os.environ["CUFLAME_OUTPUT"] + "/*.trace")):
    time.sleep(0.01)
os.remove(*found)
for _ in range(4):
    gpu.spin(100)
    gpu.synchronise()
