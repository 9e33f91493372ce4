import os
import time

import gpu
from given import change

gpu.attach()
(device,) = [fd for fd in range(3, 20) if os.path.realpath(f"/proc/self/fd/{fd}") == "/dev/zero"]
if change == "moved":
    os.dup(device)
os.close(device)
if change == "reopened":
    time.sleep(0.3)
    os.open("/dev/zero", 0)
time.sleep(0.3)
gpu.spin(0.01)
gpu.synchronise()
