import gpu

import cuflame

gpu.attach()
with cuflame.profile() as profile:
    nvtx = gpu.nvtx()
    nvtx.push(b"inside")
    gpu.spin(1)
    nvtx.pop()
    gpu.spin(1)
(row,) = profile.summary().ranges
print(row.name, row.calls, profile.within("inside").summary().totals.kernels)
