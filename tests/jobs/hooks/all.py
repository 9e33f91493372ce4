import cpu_torch
import gpu

cpu_torch.attach()
gpu.nvtx().push(b"step")
layer = cpu_torch.torch.nn.Linear(10, 10, bias=False)
layer._parameters["weight"] = cpu_torch.weight(on_device=True)
loss = layer(cpu_torch.weight(on_device=True)).sum()
loss.backward()  # backward
gpu.synchronise()
