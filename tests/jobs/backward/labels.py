import fake_torch
import gpu

import cuflame

gpu.attach()
with cuflame.profile() as p:
    with cuflame.label(step="a"):
        fake_torch.backward(3)
    fake_torch.backward(4)
assert (p.summary().totals.kernels, p.select(step="a").summary().totals.kernels) == (7, 3)
