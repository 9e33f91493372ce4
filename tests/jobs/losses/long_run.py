import time

import gpu

gpu.attach()
end = time.monotonic() + 80
while time.monotonic() < end:
    gpu.spin(0.1)
    gpu.synchronise()
