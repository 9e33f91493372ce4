import contextlib
import ctypes
import threading

import gpu
from given import folder
from other_tool import load
from steps import work

import cuflame._recording

other = load()
gpu.attach()


def hold_the_lock():
    with contextlib.suppress(OSError):
        cuflame._recording.open_recording("", push=f"unix:{folder}/nobody")


other.torch_start()
other.torch_suspend()
other.torch_resume()
cupti = ctypes.CDLL("libcupti.so.13")
work(1, b"theirs")
gpu.spin(3000)
cupti.cuptiActivityDisable(10)
holder = threading.Timer(0.2, hold_the_lock)
holder.start()
cupti.cuptiActivityFlushAll(1)
holder.join()
work(5, b"ours")
