from ctypes import c_uint64

import gpu
import products

gpu.attach()
stream, side = gpu.new_stream(), gpu.new_stream()


def add_loop():
    body = gpu.capture_graph(side, lambda: products.gemm(10, 10, 10, (products.SIMT, 0.1), stream=side))
    gpu.call("fake_cuda_nest", stream, body, c_uint64(50))


gpu.replay(gpu.capture(stream, add_loop), stream)
gpu.synchronise()
