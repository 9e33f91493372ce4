import fake_torch
import gpu

nvtx = gpu.nvtx()
gpu.attach()
fake_torch.forward()
nvtx.push(b"backward")
fake_torch.backward(3)
nvtx.pop()
gpu.synchronise()
