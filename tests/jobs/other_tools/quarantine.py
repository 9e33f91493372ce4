import ctypes

import gpu
from other_tool import load

import cuflame

other = load()
gpu.attach()
with cuflame.profile():
    pass
cupti, libc, handle = ctypes.CDLL("libcupti.so.13"), ctypes.CDLL(None), ctypes.c_void_p()


class Heap(ctypes.Structure):
    _fields_ = [("before", ctypes.c_int * 7), ("in_use", ctypes.c_int), ("after", ctypes.c_int * 2)]


libc.mallinfo.restype = Heap


def growth():
    before = libc.mallinfo().in_use
    for _ in range(9000):
        assert cupti.cuptiSubscribe(ctypes.byref(handle), libc.getpid, None) == 0
        assert cupti.cuptiUnsubscribe(handle) == 0
    return libc.mallinfo().in_use - before


print(growth(), growth())
