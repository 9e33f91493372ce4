"""Copies each batch from pageable memory. With --mended the memory is pinned. Needs PyTorch."""

import sys

import torch

MENDED = "--mended" in sys.argv


def main() -> None:
    batch = torch.randn(4096, 4096, pin_memory=MENDED)
    total = torch.zeros(4096, device="cuda")
    for _ in range(200):
        inputs = batch.to("cuda", non_blocking=True)  # planted
        total += inputs.square().sum(0)
    print(float(total.mean()))


if __name__ == "__main__":
    main()
