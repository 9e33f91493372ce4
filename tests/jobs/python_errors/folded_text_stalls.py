import os
import pathlib
import time

import gpu
from slow_save import start_until_a_save_stalls

start_until_a_save_stalls()
gpu.spin(1, name=b"later")
while '"later"' not in next(pathlib.Path("out").glob("*.json")).read_text():
    time.sleep(0.05)
os.remove("stall")
