"""NCCL with one rank."""

import tempfile

import torch
import torch.distributed as dist

with tempfile.NamedTemporaryFile(delete=False) as store:
    dist.init_process_group("nccl", f"file://{store.name}", rank=0, world_size=1)
values, other = torch.ones(1000, device="cuda"), torch.ones(1000, device="cuda")
for _ in range(3):
    dist.all_reduce(values)  # all-reduce
dist.broadcast(values[:500], 0)  # broadcast
dist.all_gather_into_tensor(other[:300], values[:300])  # all-gather
dist.reduce(values[:200], 0)  # to the root
torch.cuda.synchronize()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    dist.all_gather_into_tensor(other[:100], values[:100])  # captured
for _ in range(5):
    graph.replay()
torch.cuda.synchronize()
del graph
dist.destroy_process_group()
