import ctypes
import os
import sys

import gpu
from given import how

libc, python = ctypes.CDLL(None), os.fsencode(sys.executable)
again = [python, os.fsencode(__file__), b"again"]
os.environ["PATH"] = "/nowhere:" + os.path.dirname(sys.executable)
ways = {
    "execv": lambda: os.execv(python, again),
    "execvp": lambda: os.execvp(os.path.basename(python), again),
    "execve": lambda: os.execve(os.open(python, os.O_RDONLY), again, os.environ),
    "execl": lambda: libc.execl(python, *again, None),
    "execlp": lambda: libc.execlp(python, *again, None),
    "execle": lambda: libc.execle(python, *again, None, ctypes.c_void_p.in_dll(libc, "environ")),
}
gpu.attach()
for _ in range(100):
    gpu.spin(0.1)
gpu.synchronise()
if len(sys.argv) == 1:
    ways[how]()
    sys.exit(1)
