"""Modules without parameters are made at the addresses of dead ones, and called from the same lines."""

import cpu_torch
import gpu
from cpu_torch import torch
from torch import nn


class Multiply(nn.Module):
    def forward(self, x):
        return x @ x


def run(model, size):
    model(torch.zeros(size, size))


cpu_torch.attach()
model, part, kept = nn.Sequential(), Multiply(), Multiply()
for turn in range(100):
    for module in (model, part):
        module.__init__()  # as a new one at its address does
    model.add_module(f"part{turn}", part)
    run(model, 5)

for name in ("before", "after"):  # a part of a live model is replaced
    part.__init__()
    model._modules = {name: part, "kept": kept}
    run(model, 3)

for _ in range(2):  # it becomes a model of its own
    part.__init__()
    run(part, 2)
gpu.synchronise()
