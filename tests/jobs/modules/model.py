import cpu_torch
import gpu
from cpu_torch import torch
from given import compiles, depth, wide
from torch import nn
from torch.utils.checkpoint import checkpoint


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False)


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.mix = linear(10, 10)
        self.mlp = nn.Sequential(linear(10, width), linear(width, 10))

    def forward(this, x):
        x = this.mix(x)  # mix
        return this.mlp(x)  # mlp


def decorated(function):
    def wrapper(*args, **options):
        return function(*args, **options)

    return wrapper


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Block(wide if number == 2 else 20) for number in range(depth))
        self.register_module("absent", None)
        self.head = linear(10, 30)

    @decorated
    def forward(self, x):
        for number, layer in enumerate(self.layers):
            x = checkpoint(layer, x, use_reentrant=False) if number == 1 and not compiles else layer(x)
        return self.head(x)


class Multiplying(torch.optim.SGD):
    def step(self):
        torch.ones(5, 5) @ torch.ones(5, 5)


cpu_torch.attach()
model = Model()
optimizer = Multiplying(model.parameters())
run = torch.compile(model) if compiles in ("whole", "partitioned") else model
for layer in model.layers if compiles == "layers" else ():
    layer.compile()
if compiles == "partitioned":  # as for a CUDA graph
    import torch._inductor.scheduler

    torch._inductor.scheduler.Scheduler.should_partition = lambda *_, **__: None
batch = torch.ones(10, 10, requires_grad=True)
for _ in range(2):
    with torch.profiler.record_function("my forward"):
        output = run(batch)
    output.backward(torch.ones(10, 30))
    optimizer.step()
    batch.detach() @ batch.detach()
gpu.synchronise()
