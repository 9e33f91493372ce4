"""A fixed amount of work in one framework. usage: frameworks.py JOB"""

import sys


def small_model():
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 30 * 30, 10)).cuda()
    return model, torch.randn(64, 3, 32, 32)


def train(model, batch):
    import torch

    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(10):
        optimizer.zero_grad()
        loss = model(batch.cuda()).square().mean()  # forward
        loss.backward()
        optimizer.step()
        loss.item()


def torch_eager():
    train(*small_model())


def torch_compile():
    import torch

    model, batch = small_model()
    train(torch.compile(model), batch)


def torch_graphs():
    import torch

    model, batch = small_model()
    model.requires_grad_(False)
    batch = batch.cuda()
    model(batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = model(batch)
    for _ in range(100):
        graph.replay()
    result.cpu()


def torch_loader():
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    total = torch.zeros(4, device="cuda")  # so that the workers are forked from a process that records
    data = TensorDataset(torch.arange(256.0).reshape(64, 4))
    for way, stays in (("fork", False), ("fork", True), ("forkserver", False)):
        options = {"multiprocessing_context": way, "persistent_workers": stays}
        loader = DataLoader(data, batch_size=8, num_workers=3, pin_memory=True, **options)
        for _ in range(2):
            for (batch,) in loader:
                total += batch.cuda(non_blocking=True).sum(0)
    print(total.tolist())


def cupy_job():
    import cupy
    import numpy

    matrix = cupy.asarray(numpy.ones((1024, 1024), "float32"))
    for _ in range(10):
        product = matrix @ matrix
        spectrum = cupy.fft.fft2(product)
        cupy.sort(abs(spectrum).sum(axis=0)).get()


def jax_job():
    import jax
    import jax.numpy as jnp
    import numpy

    @jax.jit
    def descend(weights, batch):
        return weights - 0.01 * jax.grad(lambda w: jnp.tanh(batch @ w).sum())(weights)

    weights = jax.device_put(numpy.ones((512, 512), "float32"))
    batch = jax.device_put(numpy.ones((256, 512), "float32"))
    for _ in range(20):
        weights = descend(weights, batch).block_until_ready()
    numpy.asarray(weights)


def numba_job():
    import numpy
    from numba import cuda

    vars(numpy).setdefault("row_stack", numpy.vstack)  # numba-cuda wants what newer NumPy lacks

    @cuda.jit
    def double(values):
        values[cuda.grid(1)] *= 2

    values = cuda.to_device(numpy.ones(1 << 20, "float32"))
    for _ in range(20):
        double[4096, 256](values)
    values.copy_to_host()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
