"""The real PyTorch on the CPU, whose matrix products launch kernels on the stand-in. Import this before it."""

import ctypes
import importlib

import gpu

blas = ctypes.CDLL(gpu.BUILD / "programs/liblaunching_blas.so", ctypes.RTLD_GLOBAL)
torch = importlib.import_module("torch")
torch.set_num_threads(1)
torch.backends.mkldnn.enabled = False


def attach(ns_each=1):
    gpu.attach()
    ctypes.c_double.in_dll(blas, "blas_ns_each").value = ns_each
    ctypes.c_void_p.in_dll(blas, "blas_context").value = gpu.context.value
    ctypes.c_void_p.in_dll(blas, "blas_kernel").value = gpu.kernel(b"sgemm").value
