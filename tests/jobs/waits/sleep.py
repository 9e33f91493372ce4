import time

import gpu

gpu.attach()
before = time.perf_counter_ns()
gpu.spin(0.001)
gpu.synchronise()
time.sleep(0.02)
gpu.spin(1)  # late
gpu.synchronise()
print(time.perf_counter_ns() - before)
