import importlib
import threading

import gpu

gpu.attach()
gpu.spin(0.01)
fake_torch = importlib.import_module("fake_torch")  # after recording began


def train():
    gpu.attach()
    for _ in range(3):
        fake_torch.forward()
        fake_torch.backward(5)  # first
        fake_torch.backward(2)  # second


thread = threading.Thread(target=train)
thread.start()
thread.join()  # so the main thread runs no Python meanwhile
try:
    fake_torch.run_backward("an error passes through")
except TypeError:
    fake_torch.backward(1)  # third
gpu.synchronise()
