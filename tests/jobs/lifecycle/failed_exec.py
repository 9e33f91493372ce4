import errno
import os
import subprocess
import time

import gpu
from given import is_killed

gpu.attach()
gpu.spin(1)
gpu.synchronise()
subprocess.run(["true"], check=True)
try:
    os.execv(os.path.dirname(__file__), ["a folder"])
except OSError as error:
    assert error.errno == errno.EACCES
gpu.spin(1)
time.sleep(1.5)
if is_killed:
    os.kill(os.getpid(), 9)
