import fake_torch
import gpu

gpu.attach()
gpu.nvtx().push(b"step")
fake_torch.forward()
fake_torch.backward(2)  # backward
gpu.synchronise()
