import ctypes

import gpu

gpu.attach()
runtime = gpu.runtime()
address, pageable, size = ctypes.c_void_p(), ctypes.create_string_buffer(8 << 20), ctypes.c_size_t(8 << 20)
assert runtime.cudaMalloc(ctypes.byref(address), size) == 0  # allocate
for _ in range(3):
    assert runtime.cudaMemcpyAsync(address, pageable, size, 1, None) == 0  # copy
gpu.call("cuMemsetD8Async", address, 0, size, None)
assert runtime.cudaDeviceSynchronize() == 0
assert runtime.cudaFree(address) == 0
