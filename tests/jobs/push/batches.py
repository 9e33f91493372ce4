import time

import gpu
from given import batches, rest_s, status
from steps import work_on_kernels

gpu.attach()
for number in range(max(batches)):
    gpu.kernel(b"k%d" % number)
for count in batches:
    work_on_kernels(count)
    time.sleep(rest_s)
raise SystemExit(status)
