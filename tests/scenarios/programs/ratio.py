"""Each of THREADS threads spins for 30 ms from one function and for 10 ms from another."""

import sys
import threading

import gpu


def heavy(stream):
    for _ in range(10):
        gpu.spin(3, stream)


def light(stream):
    for _ in range(10):
        gpu.spin(1, stream)


def work():
    gpu.attach()
    own = gpu.new_stream()
    barrier.wait()
    heavy(own)
    light(own)
    gpu.call("cuStreamSynchronize", own)


gpu.attach()
barrier = threading.Barrier(int(sys.argv[1]))
threads = [threading.Thread(target=work) for _ in range(barrier.parties)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
