"""Updates a thousand small tensors one at a time. With --mended they are rows of one. Needs PyTorch."""

import sys

import torch

MENDED = "--mended" in sys.argv


def main() -> None:
    table = torch.ones(1000, 256, device="cuda")
    parts = [table] if MENDED else list(table)
    for _ in range(200):
        for part in parts:
            part.mul_(0.99)  # planted
    print(float(table.mean()))


if __name__ == "__main__":
    main()
