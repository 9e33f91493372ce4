import time

import gpu
from other_tool import load
from steps import work

other = load()
gpu.attach()
other.torch_start()
work(3, b"theirs")
time.sleep(0.2)
