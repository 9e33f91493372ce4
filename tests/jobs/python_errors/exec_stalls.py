import contextlib
import os
import time

import gpu
from slow_save import start_until_a_save_stalls

start_until_a_save_stalls()
with contextlib.suppress(OSError):
    os.execv("/", ["a folder"])
os.remove("stall")
gpu.spin(1)
time.sleep(2)
os.kill(os.getpid(), 9)
