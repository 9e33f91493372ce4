import gpu

import cuflame

gpu.attach()
with cuflame.label(**{f"key{n}": n for n in range(32)}):
    gpu.spin(0)
gpu.synchronise()
