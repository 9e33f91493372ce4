"""Each marked line's products are of its own size, so its times say whose work it got."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cpu_torch
import gpu
from cpu_torch import torch, weight
from torch.utils.checkpoint import checkpoint


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, value):
        context.save_for_backward(value)
        return value @ value  # custom forward

    @staticmethod
    def backward(context, gradient):
        return gradient @ context.saved_tensors[0]  # custom backward


def reentrant(x):
    return (x @ x).sin()  # reentrant


def hooked(x):
    return (x @ x).sin()  # hooked


def elsewhere(x):
    return x @ x  # elsewhere


def before_node(gradient):
    torch.ones(5, 5) @ torch.ones(5, 5)  # in a hook


def main():
    a, b, c, d, e, f, g, h = map(weight, range(10, 18))
    product = a @ a  # plain
    product.register_hook(before_node)
    product.cos().sum().backward()
    for _ in range(3):
        (b.t()[:] @ b).mul_(2).sum().backward()  # accumulated
    Square.apply(c).sum().backward()
    checkpoint(reentrant, d, use_reentrant=True).sum().backward()
    checkpoint(hooked, e, use_reentrant=False).sum().backward()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(elsewhere, f).result().sum().backward()
    twice = (g @ g).sin().sum()  # twice
    (slope,) = torch.autograd.grad(twice, g, create_graph=True)
    slope.sum().backward()
    h.detach() @ h.detach()  # afterwards
    print(a.grad.sum(), b.grad.sum(), d.grad.sum(), e.grad.sum(), g.grad.sum(), threading.active_count())


cpu_torch.attach()
main()
gpu.synchronise()
