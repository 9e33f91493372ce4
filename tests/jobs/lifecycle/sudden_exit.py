import os

import gpu

gpu.attach()
for status in "none", 2**40:
    try:
        os._exit(status)
    except (TypeError, OverflowError):
        gpu.spin(1)
        gpu.synchronise()
os._exit(3)
