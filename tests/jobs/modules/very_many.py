import cpu_torch
import gpu
from cpu_torch import torch
from torch import nn


class Multiply(nn.Module):
    def forward(self, x):
        return x @ x


class Holder(nn.Module):
    def __init__(self, **children):
        super().__init__()
        for name, child in children.items():
            self.add_module(name, child)

    def forward(self, x):
        return next(self.children())(x)


cpu_torch.attach()
layers = [Holder(experts=nn.Sequential(*(Multiply() for _ in range(17)))) for _ in range(4)]
first = Holder(layers=nn.Sequential(*layers))
first(torch.zeros(5, 5))
nn.Sequential(*(Multiply() for _ in range(45_000)))(torch.zeros(5, 5))
gpu.synchronise()
