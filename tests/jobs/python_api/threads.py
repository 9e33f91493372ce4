import threading

import gpu
from steps import kernels

import cuflame

gpu.attach()
names = [b"k%d" % number for number in range(8)]
[gpu.kernel(name) for name in names]
found = []


def work(name):
    gpu.attach()
    for _ in range(10):
        with cuflame.profile() as p:
            for _ in range(3):
                gpu.spin(0.1, name=name)
        found.append(kernels(p)[name.decode()])


threads = [threading.Thread(target=work, args=[name]) for name in names]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
assert found == [3] * 80, found
