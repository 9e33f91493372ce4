"""Modules that are called by a method other than forward(), by two owners, in a wrapper, or in stages."""

import cpu_torch
from cpu_torch import torch
from torch import nn

import cuflame


def linear(size=10):
    return nn.Linear(10, size, bias=False)


class Tower(nn.Module):
    def __init__(self, shared):
        super().__init__()
        self.shared = shared

    def forward(self, x):
        return self.shared(x)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.Sequential(linear()), nn.Sequential(linear(20))
        shared = linear()
        self.left, self.right = Tower(shared), Tower(shared)

    def training_step(self, x):
        self.left(x)
        return self.decoder(self.encoder(self.right(self.right(x))))


def record(work):
    with cuflame.profile() as p, torch.no_grad():
        work(torch.ones(10, 10))
    return {(row.model, row.name): row.total_ns // 1000 for row in p.summary().modules}, str(
        p.summary(top=20)
    )


cpu_torch.attach()
found, _ = record(Model().training_step)
times = {"encoder": 1, "decoder": 2, "left": 1, "right": 2}
inner = {f"{name}.{'shared' if name in ('left', 'right') else 0}": ns for name, ns in times.items()}
assert found == {("Model", name): ns for name, ns in (times | inner).items()}, found

model = nn.Sequential(linear(), linear(30))
wrapper = nn.DataParallel(model)
assert record(wrapper)[0] == {("Sequential", "Sequential"): 4, ("Sequential", "0"): 1, ("Sequential", "1"): 3}
del model[0]
assert record(wrapper)[0] == {("Sequential", "Sequential"): 3, ("Sequential", "0"): 3}

stages = [nn.Sequential(*(linear() for _ in range(depth))) for depth in (2, 18, 2)]
stages[1][17] = linear(100)
stages[2][0] = nn.Sequential(nn.AdaptiveAvgPool1d(10))
_, text = record(nn.Sequential(*stages))
assert "Sequential: 1.17 Linear, 10 times its siblings' median" in " ".join(text.split()), text
