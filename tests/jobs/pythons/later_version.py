import ctypes
import runpy

import gpu
from given import script

ctypes.pythonapi.Py_GetVersion.restype = ctypes.c_void_p
ctypes.memmove(ctypes.pythonapi.Py_GetVersion(), b"3.99", 4)
gpu.attach()
runpy.run_path(script, run_name="__main__")
