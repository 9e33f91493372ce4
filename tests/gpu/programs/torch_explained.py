"""Ranges around a training step, a hidden synchronise, and one large tensor."""

import torch
from torch.cuda import nvtx


def main():
    nvtx.range_push("whole")
    large = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")  # large
    model = torch.nn.Linear(512, 512).cuda()
    inputs = torch.randn(512, 512, device="cuda")
    for _ in range(20):
        with nvtx.range("forward"):
            loss = model(inputs).square().mean()  # forward
        started = nvtx.range_start("backward")
        loss.backward()
        nvtx.range_end(started)
        loss.item()  # hidden
    nvtx.range_pop()
    del large


main()
