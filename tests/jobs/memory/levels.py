import time

import gpu
from steps import mib

gpu.attach()
early = gpu.made_by("cuMemAlloc_v2", mib(8))  # early
time.sleep(1.5)
gpu.call("cuMemFree_v2", early)
gpu.made_by("cuMemAlloc_v2", mib(2))  # late
