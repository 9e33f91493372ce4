"""For the stand-in: each launch has a new kernel, function, file, native stack, range and label.

usage: novelties.py LAUNCHES LIBRARY_OF_PATHS
"""

import ctypes
import mmap
import sys
import types

import gpu

import cuflame

NAME_BYTES = 128
BLOCK = 1 << 17  # launches; the names of the block before the last have been read

launches = int(sys.argv[1])
paths = ctypes.PyDLL(sys.argv[2])
nvtx = gpu.nvtx()
gpu.attach()
arguments = gpu.launch_arguments(0)[1:]
# To the stand-in a kernel is the address of its name.
names = mmap.mmap(-1, (launches + BLOCK) * NAME_BYTES, mmap.MAP_PRIVATE)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(names))  # the last records are read after Python has ended
first_name = ctypes.addressof(ctypes.c_char.from_buffer(names))
kernel = ctypes.c_void_p()


def launch():
    gpu.driver.cuLaunchKernel(kernel, *arguments)


@ctypes.CFUNCTYPE(None)
def launch_from_new_code():
    types.FunctionType(launch.__code__.replace(co_name=word, co_filename=f"/{word}.py"), globals())()


for step in range(launches):
    word = str(step).translate(str.maketrans("0123456789", "abcdefghij"))  # numbers in ranges would be merged
    names.write(word.ljust(NAME_BYTES - 1, "_").encode() + b"\0")
    kernel.value = first_name + step * NAME_BYTES
    if step % BLOCK == 0 and step >= 2 * BLOCK:
        names.madvise(mmap.MADV_DONTNEED, (step - 2 * BLOCK) * NAME_BYTES, BLOCK * NAME_BYTES)
    nvtx.push(word.encode())
    with cuflame.label(request=word):
        paths.by_path(ctypes.c_uint64(step), 30, launch_from_new_code)
    nvtx.pop()
gpu.synchronise()
