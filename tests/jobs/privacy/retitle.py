import ctypes
from pathlib import Path

import gpu

start, end = map(int, Path("/proc/self/stat").read_text().rsplit(")", 1)[1].split()[45:47])
title = b"w SECRET".ljust(end - start - 1)
ctypes.memmove(start, title, len(title))
ctypes.CDLL(None).prctl(15, title)
gpu.attach()
gpu.spin(1)
gpu.synchronise()
