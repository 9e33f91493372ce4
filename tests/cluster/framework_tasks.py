"""Tasks that need a GPU."""


def normalise(block):
    return (block - block.mean(axis=0)) / block.std(axis=0)


def spectrum(block):
    import cupy

    return abs(cupy.fft.fft2(block))


def train(seed):
    import torch
    from torch import nn

    torch.manual_seed(seed)
    model = nn.Sequential(nn.Linear(2048, 4096), nn.GELU(), nn.Linear(4096, 2048)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(1024, 2048).cuda()
    for _ in range(50):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
    return loss.item()


def run_all(client):
    import cupy
    import dask.array as da

    matrix = da.random.default_rng(0).random((8192, 4096), chunks=2048, dtype="float32")
    matrix = matrix.map_blocks(cupy.asarray, meta=cupy.empty((0, 0), "float32")).persist()
    features = matrix.map_blocks(normalise).map_blocks(spectrum, meta=matrix._meta)
    (features.T @ features).sum().compute()
    client.gather(client.map(train, range(4)))
