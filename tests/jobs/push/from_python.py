import gpu
from given import url
from steps import work_on_kernels

import cuflame

gpu.attach()
cuflame.start(push=url)
work_on_kernels(3)
cuflame.stop()
