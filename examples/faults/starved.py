"""Loads each batch only when it is needed. With --mended four threads load ahead. Needs PyTorch."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch

MENDED = "--mended" in sys.argv
STEPS = 60


def main() -> None:
    pinned = torch.randn(256, 8192, pin_memory=True)
    weights = torch.randn(8192, 8192, device="cuda")
    total = torch.zeros(256, 8192, device="cuda")

    def load(_: int) -> torch.Tensor:
        time.sleep(0.02)  # planted: it stands for reading and decoding
        return pinned

    with ThreadPoolExecutor(4) as loaders:
        for batch in (loaders.map if MENDED else map)(load, range(STEPS)):
            inputs = batch.to("cuda", non_blocking=True)
            total += inputs @ weights
    print(float(total.mean()))


if __name__ == "__main__":
    main()
