import os
import sys

import gpu

gpu.attach()
gpu.spin(1)
gpu.synchronise()
child = os.fork()
if child == 0:
    sys.exit(5)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 5
gpu.spin(1)
gpu.synchronise()
