import sys
import threading
import time

import gpu


def for_ever():
    gpu.call("cuCtxSetCurrent", gpu.context)
    gpu.call("cuLaunchKernel", *arguments)
    has_launched.set()
    while True:
        gpu.call("cuLaunchKernel", *arguments)


class SlowEnd:
    """CPython 3.10 reads its freed interpreter if a thread's wait for the GIL outlasts its finalisation."""

    def __del__(self, sleep=time.sleep):
        sleep(0.1)


sys.slow_end = SlowEnd()
# Made once: ctypes makes types for these, and CPython 3.13t can deadlock if a thread does so while it ends.
gpu.attach()
arguments = gpu.launch_arguments(0)
has_launched = threading.Event()
for _ in range(4):
    threading.Thread(target=for_ever, daemon=True).start()
has_launched.wait()
time.sleep(0.15)
raise SystemExit(4)
