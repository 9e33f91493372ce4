import gpu

import cuflame

gpu.attach()
with cuflame.profile(timeout="1M 30s", budget="100 %") as p:
    gpu.spin(1)
assert list(p.stacks(metric="COUNT", frames="Python").values()) == [1]
assert isinstance(p.export(format=" PPROF"), bytes)
