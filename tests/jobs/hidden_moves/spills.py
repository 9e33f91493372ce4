import ctypes
import sys

import gpu
from given import packages

sys.path.append(packages)
from dask_cuda.device_host_file import device_to_host

gpu.attach()


def move(mib):
    gpu.call("cuMemcpyDtoH_v2", b"", ctypes.c_void_p(1), ctypes.c_size_t(mib << 20))


device_to_host(move)
move(1)
nvtx = gpu.nvtx()
nvtx.push_registered(b"cudf_python-spill", b"SpillDtoH")
move(2)
nvtx.pop_in(b"cudf_python-spill")
