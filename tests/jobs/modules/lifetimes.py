"""Models come and go at the same addresses, and some modules belong to none."""

import gc
import random
import weakref

import cpu_torch
from cpu_torch import torch
from torch import nn

import cuflame


class Multiply(nn.Module):
    def forward(self, x):
        return x @ x


class Model(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        for size in sizes:
            self.add_module(f"größe{size}", nn.Linear(size, size, bias=False))

    def forward(self):
        for layer in self.children():
            layer(torch.ones(layer.in_features, layer.in_features))
        Multiply()(torch.ones(9, 9))


cpu_torch.attach()
sizes, addresses = range(10, 16), set()
with cuflame.profile() as p, torch.no_grad():
    for seed in range(20):
        model = Model(random.Random(seed).sample(sizes, len(sizes)))
        model()
        addresses |= {id(layer) for layer in model.children()}
        alive = weakref.ref(model)
        del model
        gc.collect()
        assert alive() is None
    model = Model([])
    model()
    model.late = Multiply()
    model.forward = lambda: model.late(torch.ones(8, 8))
    model()
assert len(addresses) < 20 * len(sizes), "no address came twice"
found = {row.name: row.total_ns for row in p.summary().modules}
wanted = {f"größe{size}": 20 * size**3 for size in sizes} | {"Multiply": 21 * 9**3, "late": 8**3}
assert found == wanted | {"Model": sum(wanted.values())}, found
