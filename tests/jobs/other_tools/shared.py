import ctypes
import os
import struct

import gpu
from other_tool import load
from steps import work

other = load()
gpu.attach()
cupti = ctypes.CDLL("libcupti.so.13")
work(3, b"ours")
first, second = ctypes.c_void_p(), ctypes.c_void_p()
for handle in first, second:
    assert cupti.cuptiSubscribe_v2(ctypes.byref(handle), 1, None, struct.pack("<Q24xB7x", 40, 1)) == 0
for handle in first, first, second:
    assert cupti.cuptiEnableCallback(1, handle, 1, 307) == 0


def enabled():
    return [ctypes.c_int.from_address(handle.value).value for handle in (first, second)]


assert enabled() == [2, 1]
assert cupti.cuptiUnsubscribe(first) == 0
assert enabled() == [-1, 1]
os.write(2, b"one is left\n")
assert cupti.cuptiUnsubscribe(second) == 0
work(200, b"lost")
