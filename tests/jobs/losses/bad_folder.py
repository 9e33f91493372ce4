import os
import shutil
import time

import gpu

shutil.rmtree(os.environ["CUFLAME_OUTPUT"])
open(os.environ["CUFLAME_OUTPUT"], "w").close()
gpu.attach()
for _ in range(5):
    gpu.spin(1)
    time.sleep(0.1)
print("done")
