import os
import time

import gpu
from given import tool, way
from other_tool import load
from steps import work

if way == "loaded later":
    gpu.attach()
other = load(os.RTLD_LAZY if way == "bound lazily" else os.RTLD_NOW)
gpu.attach()
for _ in range(3):
    gpu.spin(20, name=b"in_flight")
    other[f"{tool}_start"]()
    work(7, b"theirs")
    time.sleep(0.1)
    assert other[f"{tool}_stop"]() == 7
    work(5, b"ours")
