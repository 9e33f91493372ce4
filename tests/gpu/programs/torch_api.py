"""The Python API and the backward pass, with the real PyTorch. usage: torch_api.py CHECK"""

import sys
import threading
import warnings

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import cuflame

warnings.simplefilter("error", cuflame.NotRecordingWarning)
SEVERAL = "[one of several backward calls]"


def backward_stacks(profile):
    stacks = profile.stacks(metric="count")
    return {stack: count for stack, count in stacks.items() if "autograd backward" in stack}


def model_and_batch(activation=nn.GELU):
    return nn.Sequential(nn.Linear(256, 256), activation(), nn.Linear(256, 8)).cuda(), torch.randn(
        64, 256
    ).cuda()


def every_way_in():
    model, batch = model_and_batch()
    batch.requires_grad_()
    compiled = torch.compile(model)
    compiled(batch).sum().backward()

    def plain():
        model(batch).sum().backward()

    def with_gradient(output=model(batch), gradient=torch.ones(64, 8, device="cuda")):  # noqa: B008
        output.backward(gradient)  # launches nothing itself

    def by_grad():
        torch.autograd.grad(model(batch).sum(), list(model.parameters()))

    def reentrant():
        checkpoint(model, batch, use_reentrant=True).sum().backward()

    def after_compile():
        compiled(batch).sum().backward()

    for way in (with_gradient, plain, by_grad, reentrant, after_compile):
        with cuflame.profile() as p, cuflame.label(way=way.__name__):
            way()
        stacks = backward_stacks(p)
        assert sum(stacks.values()) >= 4, way
        assert all(way.__name__ in stack[2] and SEVERAL not in stack for stack in stacks), stacks
        assert backward_stacks(p.select(way=way.__name__)) == stacks
        print(way.__name__, max(stacks, key=len))


def two_callers():
    meeting = threading.Barrier(2)

    def meet(gradient):
        meeting.wait()

    def loss(activation):
        model, batch = model_and_batch(activation)
        root = model(batch).sum().cpu()
        root.register_hook(meet)  # on the calling thread
        return root

    def left(root):
        root.backward()

    def right(root):
        root.backward()

    roots = [loss(nn.GELU), loss(nn.Tanh)]
    with cuflame.profile() as p:
        threads = [threading.Thread(target=side, args=[root]) for side, root in zip((left, right), roots)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    marked = sum(count for stack, count in backward_stacks(p).items() if SEVERAL in stack)
    print(marked, "of", sum(backward_stacks(p).values()), "marked")
    assert marked > 0
    # One may go on alone once the other has ended, but none has the other's work.
    for node, other in (("GeluBackward0", ":right:"), ("TanhBackward0", ":left:")):
        (stack,) = [stack for stack in backward_stacks(p) if node in stack]
        assert not any(other in frame for frame in stack), stack


def hand_over():
    values = torch.ones(1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            values += 1
    with cuflame.profile() as p:
        for _ in range(5):
            with cuflame.paused(), torch.profiler.profile() as other:
                for _ in range(200):
                    values *= 1
                graph.replay()
                torch.cuda.synchronize()
            seen = sum(event.device_type == torch.autograd.DeviceType.CUDA for event in other.events())
            assert seen == 210, seen
            for _ in range(100):
                values *= 1
            graph.replay()
    totals = p.summary().totals
    print(totals)
    assert (totals.kernels, totals.unattributed, totals.dropped) == (550, 0, 0)
    assert values[0].item() == 101


globals()[sys.argv[1]]()
