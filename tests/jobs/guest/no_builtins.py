import ctypes
import threading

import gpu

gpu.attach()
ns = ctypes.c_uint64(1)
arguments = gpu.kernel(b"spin"), 1, 1, 1, 1, 1, 1, 0, None, (ctypes.c_void_p * 1)(ctypes.addressof(ns)), None
scope = {"__builtins__": {}, "launch": gpu.driver.cuLaunchKernel, "arguments": arguments}
eval("[launch(*arguments) for _ in (1, 2)]", scope)
thread = threading.Thread(target=lambda: (gpu.attach(), gpu.spin(1), gpu.synchronise()))
thread.start()
thread.join()
