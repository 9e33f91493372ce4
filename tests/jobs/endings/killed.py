import os
import sys
import time

import gpu
from given import death, max_lost_s, seconds

gpu.attach()
ends = []
while not ends or ends[-1] < ends[0] + seconds:
    gpu.spin(1)
    gpu.synchronise()
    ends.append(time.monotonic())
    time.sleep(0.01)
due = sum(end < ends[-1] - max_lost_s for end in ends)
print("launched", len(ends), "due", due, file=sys.stderr)
print("dying", flush=True)
os.kill(os.getpid(), death)
time.sleep(60)
