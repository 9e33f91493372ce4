"""Modules without parameters are made at the addresses of dead ones, and called from the same lines."""

import copy

import cpu_torch
import gpu
from cpu_torch import torch
from torch import nn


class Multiply(nn.Module):
    def forward(self, x):
        return x @ x


def run(model, size):
    model(torch.zeros(size, size))


def make_at(address, make):
    others = []
    while id(module := make()) != address:
        others.append(module)
        assert len(others) < 100_000, "the address never came again"
    return module


cpu_torch.attach()
model, part, kept = nn.Sequential(), Multiply(), Multiply()
places = id(model), id(part)
for turn in range(100):
    del model, part
    model = make_at(places[0], nn.Sequential)
    part = make_at(places[1], Multiply if turn % 2 else lambda: copy.deepcopy(kept))
    model.add_module(f"part{turn}", part)
    run(model, 5)

for name in ("before", "after"):  # a part of a live model is replaced
    model._modules.clear()
    del part
    part = make_at(places[1], Multiply)
    model._modules.update({name: part, "kept": kept})
    run(model, 3)

del model, part
run(make_at(places[1], Multiply), 2)  # a model of its own
gpu.synchronise()
