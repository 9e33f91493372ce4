import time

import gpu

gpu.attach()
slow, quick = gpu.new_stream(), gpu.new_stream()
gpu.kernel(b"endless")
gpu.spin(5000, slow, b"endless")
for _ in range(50):
    gpu.spin(1, quick)
    time.sleep(0.05)
gpu.synchronise()
