"""Samples pictures from a small U-Net, and encodes a preview after each denoising step.

usage: diffusion.py [--fix]
"""

import sys
import time
import zlib

import torch
from torch import nn

PICTURES, STEPS, WIDTH = 4, 30, 192


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.convolution = nn.GroupNorm(8, WIDTH), nn.Conv2d(WIDTH, WIDTH, 3, padding=1)

    def forward(self, x, level):
        return x + self.convolution(nn.functional.silu(self.norm(x) + level))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Conv2d(3, WIDTH, 3, padding=1), nn.Conv2d(WIDTH, 3, 3, padding=1)
        self.outer, self.inner = (nn.ModuleList(Block() for _ in range(4)) for _ in range(2))

    def forward(self, x, level):
        x = self.first(x)
        for block in self.outer:
            x = block(x, level)
        small = nn.functional.avg_pool2d(x, 2)
        for block in self.inner:
            small = block(small, level)
        return self.last(x + nn.functional.interpolate(small, scale_factor=2))


def preview(x):
    pixels = (x[:4].clamp(-1, 1) * 127 + 128).byte().cpu().numpy()
    return zlib.compress(pixels.tobytes(), 9)  # planted


@torch.inference_mode()
def sample(model):
    x = torch.randn(16, 3, 256, 256, device="cuda", dtype=torch.float16)
    for step in range(STEPS):
        x = 0.98 * x - 0.02 * model(x, 1 - step / STEPS)
        if "--fix" not in sys.argv:
            preview(x)
    return x.cpu()


def main():
    model = UNet().to("cuda", torch.float16)
    sample(model)
    start = time.perf_counter()
    for _ in range(PICTURES - 1):
        sample(model)
    print(f"{(time.perf_counter() - start) / (PICTURES - 1) / STEPS * 1e3:.2f} ms/step")


if __name__ == "__main__":
    main()
