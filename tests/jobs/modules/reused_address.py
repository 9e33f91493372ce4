import cpu_torch
import gpu
from cpu_torch import torch
from torch import nn


class Multiply(nn.Module):
    def forward(self, x):
        return x @ x


cpu_torch.attach()
model = nn.Sequential(nn.Sequential(Multiply()))
model(torch.zeros(5, 5))
successor, children = model[0], model[0]._modules
del model
successor.__init__(Multiply())  # as a new one at its address would
successor(torch.zeros(2, 2))
gpu.synchronise()
