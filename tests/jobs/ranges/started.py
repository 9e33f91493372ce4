import ctypes
import threading

import gpu

nvtx = gpu.nvtx()
gpu.attach()
first, second = ctypes.byref(ctypes.c_uint64()), ctypes.byref(ctypes.c_uint64())
nvtx.start(b"first", first)
gpu.spin(1, name=b"a")
nvtx.start(b"second", second)
gpu.spin(1, name=b"b")
ender = threading.Thread(target=nvtx.end, args=[first])
ender.start()
ender.join()
nvtx.end(first)
gpu.spin(1, name=b"c")
nvtx.end(second)
nvtx.push_wide("\u00e9t\u00e9")
gpu.spin(1, name=b"d")
nvtx.pop()
gpu.synchronise()
