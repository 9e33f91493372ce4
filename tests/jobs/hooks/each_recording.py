import os

import cpu_torch

import cuflame

cpu_torch.attach()
layer = cpu_torch.torch.nn.Linear(10, 10, bias=False)
for is_on in (False, True, False, True):
    os.environ["CUFLAME_HOOKS"] = "" if is_on else "-autograd,-modules"
    with cuflame.profile() as p:
        layer(cpu_torch.weight()).sum().backward()
    assert bool(p.summary().modules) == any("[forward at]" in stack for stack in p.stacks()) == is_on
    assert ("modules" in p.summary().processes[0].hooks) == is_on
