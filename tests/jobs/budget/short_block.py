import gpu
from steps import flood, kernels

import cuflame

gpu.attach()
with cuflame.profile(budget=0.1):
    flood(200_000)
for _ in range(3):
    with cuflame.profile(budget=0.1) as short:
        flood(100)
    assert short.summary().estimated or kernels(short) == {"spin": 100}, short.summary()
