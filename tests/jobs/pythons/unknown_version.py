import gpu

import cuflame

gpu.attach()
with cuflame.profile() as p, cuflame.label(a=1):
    gpu.spin(1)
assert p.summary().totals.kernels == 1
