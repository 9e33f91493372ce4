"""Reads a number back in every step, so the GPU waits while the next step is launched. Needs PyTorch.

cuflame run -o before -- python examples/faults/synchronise.py
cuflame run -o after -- python examples/faults/synchronise.py --mended
cuflame diff before after
"""

import sys

import torch

MENDED = "--mended" in sys.argv


def main() -> None:
    weights = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16) / 45
    inputs = torch.randn(4096, 2048, device="cuda", dtype=torch.bfloat16)
    losses = []
    for _ in range(8000):
        loss = (inputs @ weights).square().mean()
        if MENDED:
            losses.append(loss)
        else:
            losses.append(loss.item())  # planted
    print(float(losses[-1]))


if __name__ == "__main__":
    main()
