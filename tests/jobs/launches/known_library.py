import ctypes

import gpu
import launches
from given import steps

import cuflame

cubin = launches.cubin_with([(b"parent", b"cudaLaunchDevice")])
library = ctypes.c_void_p()


def known():
    assert ctypes.CDLL(gpu.BUILD / "programs/libcusolver.so").load_code(ctypes.byref(library), cubin) == 0


def other():
    gpu.call("cuLibraryLoadData", ctypes.byref(library), cubin, None, None, 0, None, None, 0)


def old_runtime():
    gpu.call("cuDeviceGetCount", ctypes.byref(ctypes.c_int()))


def unseen():
    with cuflame.paused():
        other()


gpu.call("cuInit", 0)
for step in steps:
    globals()[step]()
gpu.made_by("cuLibraryGetModule", library)
gpu.attach()
gpu.spin(1, None, b"parent")
gpu.synchronise()
