import ctypes
import pathlib
import time

import gpu

gpu.attach()
gpu.spin(1)
time.sleep(1.5)
ctypes.CDLL(None).step_clock(7200)
time.sleep(0.3)
pathlib.Path(__file__).with_name("back").touch()
gpu.spin(1)
gpu.synchronise()
