import os
import time

import gpu

gpu.attach()
for _ in range(100):
    gpu.spin(0.01)
gpu.synchronise()
time.sleep(0.5)
os.closerange(3, 1 << 16)
files = [os.open(str(number), os.O_RDWR | os.O_CREAT) for number in range(100)]
time.sleep(0.5)
print(files, [os.fstat(file).st_size for file in files])
