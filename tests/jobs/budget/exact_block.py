import gpu
from steps import flood, kernels

import cuflame

gpu.attach()
cuflame.start(output="out", budget=0.1)
flood(20_000)
with cuflame.profile() as exact:
    flood(20_000, b"inside")
with cuflame.profile(budget=0.1) as cheap:
    flood(20_000)
    with cuflame.paused():
        flood(100, b"paused")
    flood(20_000)
whole = cuflame.stop()
assert kernels(exact) == {"inside": 20_000}, kernels(exact)
assert [each.summary().estimated for each in (exact, cheap, whole)] == [False, True, True]
assert kernels(whole).keys() == {"spin", "inside"} and kernels(whole)["inside"] == 20_000
