import select
import sys

import gpu
from steps import work_on_kernels

gpu.attach()
while not select.select([sys.stdin], [], [], 0.1)[0]:
    work_on_kernels(50)
