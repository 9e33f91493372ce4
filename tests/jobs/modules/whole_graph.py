"""Dynamo keeps PyTorch's functions in dicts, and breaks the graph at one whose hash has changed."""

import cpu_torch
import gpu
from cpu_torch import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*(nn.Linear(4, 4, bias=False) for _ in range(3)))

    def forward(self, x):
        return self.layers[:2](x)  # a slice is a new module


def hashes():
    owners = (torch._C, torch._C.TensorBase, torch.Tensor, torch._C._ImperativeEngine)
    found = {(owner, name): getattr(owner, name, None) for owner in owners for name in dir(owner)}
    return {key: hash(value) for key, value in found.items() if type(value) is type(len)}


torch.compile(torch.sin, backend="eager")(torch.ones(1))
before = hashes()
cpu_torch.attach()
model, batch = Model(), torch.ones(4, 4)
for _ in range(2):
    model(batch).sum().backward()
torch.compile(model, backend="eager", fullgraph=True)(batch)
after = hashes()
changed = [name for (owner, name), value in before.items() if after[owner, name] != value]
assert not changed, changed
gpu.synchronise()
