import cpu_torch

import cuflame

cpu_torch.attach()
weight = cpu_torch.weight(on_device=True)
loss = (weight @ weight).sum()
with cuflame.profile() as p:
    with cuflame.label(step="a"):
        loss.backward(retain_graph=True)
    loss.backward()
assert (p.summary().totals.kernels, p.select(step="a").summary().totals.kernels) == (4, 2)
