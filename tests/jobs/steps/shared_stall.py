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
    time.sleep(0.03 if shape == "even" else 0.02)  # log


def save():
    time.sleep(0.3)  # save


gpu.attach()
threading.Thread(target=produce, daemon=True).start()
for step in range(30 if shape == "saves" else 10):
    if shape == "queue":
        batches.get()
    else:
        read()
        log()
        if shape == "saves" and step % 5 == 4:
            save()
    gpu.spin(kernel_ms)
    gpu.synchronise()
