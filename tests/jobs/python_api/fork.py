import os
import warnings

import gpu
from steps import kernels

import cuflame

warnings.filterwarnings("ignore", ".*fork")
gpu.attach()
with cuflame.profile() as p:
    gpu.spin(1)
    child = os.fork()
if not child:
    os._exit(7)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
assert kernels(p) == {"spin": 1}
