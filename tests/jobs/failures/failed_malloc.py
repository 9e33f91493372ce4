from ctypes import byref, c_size_t, c_void_p

import gpu

gpu.attach()
runtime, address = gpu.runtime(), c_void_p()
for size in (4 << 20, 1 << 50, 1 << 50, 2 << 20):
    print(runtime.cudaMalloc(byref(address), c_size_t(size)))
    gpu.spin(0.01)
gpu.synchronise()
