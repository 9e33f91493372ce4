import pathlib
import time

import gpu
from given import programs

gpu.attach()
module = gpu.made_by("cuModuleLoadData", pathlib.Path(f"{programs}/fault.ptx").read_bytes())
gpu.kernels[b"fault"] = gpu.made_by("cuModuleGetFunction", module, b"fault")
for _ in range(10):
    gpu.spin(0.01)  # sound
gpu.synchronise()
time.sleep(0.3)
gpu.spin(0, name=b"fault")  # its argument is the address 0
print(gpu.driver.cuCtxSynchronize(), gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1)))
time.sleep(0.3)
raise SystemExit(7)
