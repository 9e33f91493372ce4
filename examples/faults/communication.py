"""Waits for an exchange before computing what does not need it. With --mended the two overlap. Needs PyTorch.

It runs on one GPU, where NCCL sends to itself, and under torchrun on several.
"""

import os
import sys

import torch
from torch import distributed

MENDED = "--mended" in sys.argv


def main() -> None:
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    if "RANK" in os.environ:
        distributed.init_process_group("nccl")
    else:
        distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    sent = torch.ones(240 << 20, device="cuda")
    received = torch.empty_like(sent)
    signals = torch.randn(8, 1 << 20, device="cuda")  # so few rows leave most of the GPU free
    sums = torch.empty_like(signals)
    ranks = distributed.get_world_size()
    sizes = [len(sent) // ranks] * ranks
    for _ in range(300):
        exchange = distributed.all_to_all_single(received, sent, sizes, sizes, async_op=True)  # planted
        if not MENDED:
            exchange.wait()
        torch.cumsum(signals, 1, out=sums)
        exchange.wait()
    print(float(received[0]))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
