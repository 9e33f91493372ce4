import sys
from pathlib import Path

import cuflame

maps = Path("/proc/self/maps").read_text()
assert not [name for name in ("libcuflame", "libcuda", "libcupti", "libcurl") if name in maps]
assert not {"dask", "distributed"} & set(sys.modules)
sys.modules["dask"] = None
print(cuflame.dask)
