"""Loads profilers.c, which calls CUPTI as other profilers do."""

import ctypes
import os

import gpu


def load(mode=os.RTLD_NOW):
    libc = ctypes.CDLL(None)  # CDLL alone always binds at once
    libc.dlopen.restype = ctypes.c_void_p
    return ctypes.CDLL(None, handle=libc.dlopen(bytes(gpu.BUILD / "programs/libprofilers.so"), mode))
