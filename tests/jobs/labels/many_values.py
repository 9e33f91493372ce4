import gpu

import cuflame

gpu.attach()
for phase in ("train", "eval"):
    with cuflame.label(phase=phase):
        for step in range(20000):
            with cuflame.label(step=step):
                gpu.spin(0)
gpu.synchronise()
