import ctypes
import signal

import gpu

import cuflame

libc = ctypes.CDLL(None)
libc.signal(signal.SIGALRM, libc.exit)
gpu.attach()
cuflame.start()
signal.setitimer(signal.ITIMER_REAL, 0.1)
while True:
    with cuflame.profile():
        pass
