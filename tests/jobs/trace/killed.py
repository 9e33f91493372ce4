import os
import signal
import subprocess
import time

import gpu

gpu.attach()
gpu.spin(1)
gpu.synchronise()
command = [os.environ["PROGRAM"], "trace", os.environ["CUFLAME_OUTPUT"]]
for _ in range(1000):
    if b"[GPU] spin" in subprocess.run(command, capture_output=True).stdout:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.05)
