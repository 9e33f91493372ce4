import gpu
from steps import flood

gpu.attach()
for _ in range(6):
    flood(30_000)
    gpu.spin(20, name=b"wide")
gpu.synchronise()
