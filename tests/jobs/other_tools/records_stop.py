import os
import time

import gpu
from given import wait
from steps import work

gpu.attach()
work(5, b"seen")
time.sleep(0.5)
work(40, b"unseen")
time.sleep(wait)
if wait:
    os.write(2, b"still running\n")
