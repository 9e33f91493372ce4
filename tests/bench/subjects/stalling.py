"""Keeps the GPU idle beside waiting threads, and prints the share of a core that the host's sampler took."""

import sys
import threading
import time
from pathlib import Path

import gpu


def at_depth(depth, function):
    return at_depth(depth - 1, function) if depth else function()


def prepare():
    return sum(range(2_000_000))


def work(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        prepare()
        gpu.spin(0.1)


def sampler_seconds():
    (task,) = [path.parent for path in Path("/proc/self/task").glob("*/comm") if "-host" in path.read_text()]
    return time.clock_gettime(~int(task.name) << 3 | 6)  # Linux's id for that thread's CPU clock


gpu.attach()
for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=at_depth, args=(100, threading.Event().wait), daemon=True).start()
at_depth(100, lambda: work(1))
start, used = time.monotonic(), sampler_seconds()
at_depth(100, lambda: work(5))
print((sampler_seconds() - used) / (time.monotonic() - start))
