import importlib
import pathlib
import threading

import gpu

gpu.attach()
gpu.spin(0.01)
cpu_torch = importlib.import_module("cpu_torch")  # after recording began
cpu_torch.attach()
weight = cpu_torch.weight(on_device=True)
threads = set()
weight.register_hook(lambda _: threads.add(pathlib.Path("/proc/thread-self/comm").read_text()))


def train():
    for _ in range(3):
        loss = (weight @ weight).sum()  # forward
        gpu.nvtx().push(b"backward")
        loss.backward(retain_graph=True)  # first
        gpu.nvtx().pop()
        with cpu_torch.torch.profiler.record_function("block"):
            cpu_torch.torch.autograd.grad(loss, weight)  # second


weight.detach() @ weight.detach()
thread = threading.Thread(target=train)
thread.start()
thread.join()  # so the main thread runs no Python meanwhile
try:
    weight.backward()
except RuntimeError:
    (weight @ weight).sum().backward()  # third
assert threads == {"pt_autograd_0\n"}, threads
gpu.synchronise()
