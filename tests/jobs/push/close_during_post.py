import os
import time

import gpu

gpu.attach()
for _ in range(50):
    gpu.spin(10)
    gpu.synchronise()
assert not any("socket" in os.path.realpath(f"/proc/self/fd/{number}") for number in range(3, 100))
os.closerange(3, 1024)
files = [os.open(f"data{number}", os.O_RDWR | os.O_CREAT) for number in range(8)]
time.sleep(1.5)
for file in files:
    assert (os.write(file, b"CHECKPOINT"), os.pread(file, 99, 0)) == (10, b"CHECKPOINT")
