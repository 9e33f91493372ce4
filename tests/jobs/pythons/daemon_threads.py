import threading
import time

import gpu


def for_ever():
    gpu.attach()
    while True:
        gpu.spin(0)


for _ in range(4):
    threading.Thread(target=for_ever, daemon=True).start()
while not gpu.kernels:
    time.sleep(0.01)
time.sleep(0.15)
raise SystemExit(4)
