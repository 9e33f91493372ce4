import threading

import cpu_torch
from cpu_torch import torch
from given import several

import cuflame

meeting = threading.Barrier(2)


class Meet(torch.autograd.Function):
    """Its backward runs on the calling thread."""

    @staticmethod
    def forward(context, value):
        return value.held.clone() if hasattr(value, "held") else cpu_torch.OnDevice(value.clone())

    @staticmethod
    def backward(context, gradient):
        if hasattr(gradient, "held"):
            return gradient.held
        meeting.wait()
        return cpu_torch.OnDevice(gradient)


def loss_of(size, multiply):
    weight = cpu_torch.weight(size)
    weight.register_hook(
        lambda gradient: (meeting.wait(), gradient)[1]
    )  # so neither ends before the other's work
    return Meet.apply(multiply(Meet.apply(weight))).sum()


def left():
    loss_of(10, lambda x: x @ x).backward()


def right():
    loss_of(20, lambda y: y @ y).backward()


def shared(train):
    with cuflame.label(job="same", side=train.__name__):
        train()


cpu_torch.attach()
cpu_torch.add_device()
with cuflame.profile() as p:
    threads = [threading.Thread(target=shared, args=[train]) for train in (left, right)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
marked = {stack: count for stack, count in p.stacks(metric="count").items() if several in stack}
assert sum(marked.values()) == 4 and all(":shared:" in stack[stack.index(several) - 1] for stack in marked), (
    marked
)
assert p.select(job="same").summary().totals.kernels == 6
assert p.select(side="left").summary().totals.kernels == 1
found = {row.source.split("lambda ")[1][0]: (row.total_ns, row.backward_ns) for row in p.summary().lines}
assert found == {"x": (3000, 2000), "y": (24000, 16000)}, found
