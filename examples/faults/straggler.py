"""The last rank does extra work in each step, and the others wait for it. Needs PyTorch.

    cuflame run -- torchrun --nproc-per-node 2 examples/faults/straggler.py

With --on-host that work is on the CPU, and with --mended there is none. Ranks that share a GPU use gloo.
"""

import os
import sys
import time

import torch
from torch import distributed

ON_HOST = "--on-host" in sys.argv
MENDED = "--mended" in sys.argv


def load(is_slow: bool) -> torch.Tensor:
    if is_slow and ON_HOST:
        time.sleep(0.02)  # planted on the host
    return torch.randn(2048, 2048, device="cuda")


def augment(batch: torch.Tensor) -> torch.Tensor:
    for _ in range(30):
        batch = torch.nn.functional.normalize(batch) @ batch  # planted on the GPU
    return batch


def main() -> None:
    gpus = torch.cuda.device_count()
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo")
    is_slow = distributed.get_rank() == distributed.get_world_size() - 1 and not MENDED
    layers = [torch.nn.Linear(2048, 128), *(torch.nn.Linear(128, 128) for _ in range(3))]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    for _ in range(200):
        batch = load(is_slow)
        if is_slow and not ON_HOST:
            batch = augment(batch)
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        distributed.all_reduce(loss.detach())
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
