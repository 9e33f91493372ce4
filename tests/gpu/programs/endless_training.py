"""Trains until its input ends, and prints checksums of the weights. usage: endless_training.py eager|graph"""

import hashlib
import select
import sys

import torch

torch.manual_seed(0)
torch.use_deterministic_algorithms(True)
torch.cuda.set_stream(torch.cuda.Stream())
layers = [layer for _ in range(3) for layer in (torch.nn.Linear(256, 256), torch.nn.GELU())]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.Adam(model.parameters(), capturable=True)
batch = torch.zeros(64, 256, device="cuda")


def step():
    optimizer.zero_grad()
    (model(batch) - batch.roll(1, 1)).square().mean().backward()
    optimizer.step()


step()
if sys.argv[1] == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    step = graph.replay
while not select.select([sys.stdin], [], [], 0)[0]:
    for _ in range(50):
        batch.normal_()
        step()
    weights = torch.cat([weight.detach().flatten() for weight in model.parameters()])
    print(hashlib.sha256(weights.cpu().numpy().tobytes()).hexdigest()[:12], flush=True)
