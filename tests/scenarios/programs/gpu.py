"""Enough of the CUDA driver API for scenarios, through ctypes, which launches without the GIL."""

import ctypes
import os
from pathlib import Path

BUILD = Path(os.environ.get("TEST_BUILD", ""))
driver = ctypes.CDLL("libcuda.so.1")
context = ctypes.c_void_p()
kernels = {}


def call(name, *arguments):
    result = getattr(driver, name)(*arguments)
    if result:
        raise RuntimeError(f"{name} gave {result}")


def made_by(name, *arguments):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


def attach():
    """Each thread needs this once. The first call starts CUDA."""
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    kernel(b"spin")


def kernel(name):
    if name not in kernels:
        ptx = Path(__file__).with_name("spin.ptx").read_bytes().replace(b".entry spin", b".entry " + name)
        kernels[name] = made_by("cuModuleGetFunction", made_by("cuModuleLoadData", ptx), name)
    return kernels[name]


def launch_arguments(ms, stream=None, name=b"spin"):
    """For a scenario whose own line must be the innermost."""
    arguments = (ctypes.POINTER(ctypes.c_uint64) * 1)(ctypes.pointer(ctypes.c_uint64(round(ms * 1e6))))
    return kernel(name), 1, 1, 1, 1, 1, 1, 0, stream, arguments, None


def spin(ms, stream=None, name=b"spin"):
    call("cuLaunchKernel", *launch_arguments(ms, stream, name))


def new_stream():
    return made_by("cuStreamCreate", 1)


def capture_graph(stream, queue_work):
    graph = ctypes.c_void_p()
    call("cuStreamBeginCapture_v2", stream, 0)
    queue_work()
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    return graph


def capture(stream, queue_work):
    return made_by("cuGraphInstantiateWithFlags", capture_graph(stream, queue_work), ctypes.c_uint64(0))


def replay(graph, stream):
    call("cuGraphLaunch", graph, stream)


def synchronise():
    call("cuCtxSynchronize")


def load_cuflame():
    return ctypes.CDLL(os.environ["LIBCUFLAME"])


def runtime():
    return ctypes.CDLL("libcudart.so.13")


def nvtx():
    return ctypes.CDLL(BUILD / "programs/libranges.so")
