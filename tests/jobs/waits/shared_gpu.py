import subprocess
import sys

import gpu
from given import child

gpu.attach()
gpu.spin(1)
gpu.synchronise()
subprocess.run([sys.executable, child], check=True)
