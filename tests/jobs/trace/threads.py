import pathlib

import gpu

gpu.attach()
gpu.spin(200)
gpu.synchronise()
print("cuflame-nvml\n" in [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")])
