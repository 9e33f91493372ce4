import os

import gpu

import cuflame

with cuflame.profile() as profile:
    os.unsetenv("CUDA_INJECTION64_PATH")
    gpu.attach()
    gpu.spin(1)
print(profile.summary().processes[0].complete)
