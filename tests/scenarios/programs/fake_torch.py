"""The Python side of tests/fake_torch."""

import ctypes
import os

import gpu

library = ctypes.CDLL(os.path.join(os.environ["TEST_BUILD"], "programs/libtorch_python.so"))
new_function = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
rows = ctypes.addressof(ctypes.c_char.in_dll(library, "methods"))
run_forward, run_backward = new_function(rows, None, None), new_function(rows + 32, None, None)


def forward():
    run_forward(gpu.context.value, gpu.kernel(b"forward").value, 1000, 1, 1)


def backward(launches, name=b"gradient", company=1):
    assert run_backward(gpu.context.value, gpu.kernel(name).value, 1000, launches, company) == launches
