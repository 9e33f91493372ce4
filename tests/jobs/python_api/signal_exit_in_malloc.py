"""A signal handler exits while its thread holds malloc's lock."""

import contextlib
import ctypes
import os
import signal

import gpu

import cuflame

libc = ctypes.CDLL(None)
libc.signal(signal.SIGALRM, libc.exit)
gpu.attach()
cuflame.start()
with cuflame.profile():
    pass
_, full = os.pipe2(os.O_NONBLOCK)
with contextlib.suppress(BlockingIOError):
    while True:
        os.write(full, bytes(4096))
os.set_blocking(full, True)
os.dup2(full, 2)
signal.setitimer(signal.ITIMER_REAL, 0.5)
libc.malloc_stats()  # writes to stderr with the lock held
