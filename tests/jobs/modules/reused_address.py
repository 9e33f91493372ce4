"""Modules without parameters are made at the addresses of dead ones, and called from the same lines."""

import copy

import cpu_torch
import gpu
from cpu_torch import torch
from torch import nn


class Multiply(nn.Module):
    def __init__(self):  # CPython specialises calls of one as plain as this
        super().__init__()

    def forward(self, x):
        return x @ x


def run(model, size):
    model(torch.zeros(size, size))


def make():
    return Multiply()


for _ in range(100):
    make()
cpu_torch.attach()
kept, addresses = Multiply(), []
live = nn.Sequential()
live.kept = kept
for turn in range(100):
    model = nn.Sequential()
    model.add_module(f"part{turn}", make() if turn % 2 else copy.deepcopy(kept))
    run(model, 5)
    addresses.append((id(model), id(model[0])))
    del model
for turn in range(100):  # a part of a live model is replaced
    live.add_module(f"new{turn}", make())
    run(live, 3)
    addresses.append((id(live), id(live[1])))
    delattr(live, f"new{turn}")
run(Multiply(), 2)  # a model of its own
assert len(set(addresses[:100])) < 90, "addresses seldom came twice"
assert len(set(addresses[100:])) < 90, "addresses seldom came twice"
gpu.synchronise()
