import gpu
from steps import mib

gpu.attach()
gpu.made_by("cuMemAlloc_v2", mib(8))
gpu.call("cuDevicePrimaryCtxReset_v2", 0)
