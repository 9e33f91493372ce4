import queue
import threading
import time

import gpu
from given import kernel_ms, shape

batches = queue.Queue(1)


def produce():
    while True:
        time.sleep(0.05)
        batches.put(None)


def read():
    time.sleep(0.03)  # read


def log():
    time.sleep(0.02)  # log


gpu.attach()
threading.Thread(target=produce, daemon=True).start()
for _ in range(10):
    if shape == "queue":
        batches.get()
    else:
        read()
        log()
    gpu.spin(kernel_ms)
    gpu.synchronise()
