import ctypes
import os
import signal
import threading

import gpu

gpu.attach()
memory = gpu.made_by("cuMemAlloc_v2", ctypes.c_size_t(8))
for _ in range(40):
    gpu.spin(200)
threading.Timer(4, os.kill, [os.getpid(), signal.SIGTERM]).start()
gpu.call("cuMemcpyDtoH_v2", ctypes.create_string_buffer(8), memory, ctypes.c_size_t(8))
