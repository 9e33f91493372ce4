"""The real PyTorch on the CPU, whose matrix products launch kernels on the stand-in. Import this before it.

A product of n by n matrices takes n^3 ns.
"""

import atexit
import ctypes
import functools
import importlib
import time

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


class OnDevice(torch.Tensor):
    """It claims to be on an accelerator, so autograd runs its nodes on a thread of that device's."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        add_device()
        self = cls._make_wrapper_subclass(
            cls, held.shape, held.stride(), dtype=held.dtype, device="standin:0"
        )
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), options=None):
        def unwrap(value):
            return "cpu" if isinstance(value, torch.device) else getattr(value, "held", value)

        each = torch.utils._pytree.tree_map
        result = operator(*each(unwrap, arguments), **each(unwrap, options or {}))
        return each(lambda value: OnDevice(value) if isinstance(value, torch.Tensor) else value, result)


dispatch = OnDevice.__torch_dispatch__.__func__
dispatch.__code__ = dispatch.__code__.replace(co_filename="/site-packages/cpu_torch.py")  # nobody's own line


@functools.cache
def add_device():
    atexit.register(time.sleep, 0.3)  # PyTorch aborts if its thread still frees such tensors as Python ends
    torch.utils.backend_registration._setup_privateuseone_for_python_backend("standin")


def weight(size=10, on_device=False):
    values = torch.ones(size, size)
    return (OnDevice(values) if on_device else values).requires_grad_()
