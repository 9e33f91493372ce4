import ctypes
import threading

import gpu

gpu.attach()


def work():
    gpu.attach()
    stream, ns = gpu.new_stream(), ctypes.c_uint64(2_000_000)
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(ns))
    gpu.driver.cuLaunchKernel(gpu.kernel(b"shaped"), 4, 3, 2, 32, 2, 1, 2048, stream, arguments, None)
    print(threading.get_native_id())


gpu.spin(1)
thread = threading.Thread(target=work)
thread.start()
thread.join()
gpu.synchronise()
