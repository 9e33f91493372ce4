import sys
import threading

import gpu


def descend(depth):
    if depth % 2000 == 0:
        gpu.spin(0.001)  # launch
    return descend(depth + 1) if depth < 10_000 else depth


def work():
    gpu.attach()
    print(descend(0))
    gpu.synchronise()


sys.setrecursionlimit(11_000)
threading.stack_size(64 << 20)
threading.Thread(target=work).start()
