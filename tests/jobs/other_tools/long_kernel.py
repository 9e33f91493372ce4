import time

import gpu
from steps import work

gpu.attach()
stream = gpu.new_stream()
gpu.capture(stream, lambda: [gpu.spin(1, stream) for _ in range(10)])
time.sleep(2.5)
gpu.spin(3000)
time.sleep(0.4)
work(3, b"behind")
