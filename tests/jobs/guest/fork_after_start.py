import os

import gpu

gpu.load_cuflame().cuflame_start()
if os.fork():
    os.wait()
else:
    gpu.attach()
    gpu.spin(1)
