import time

import gpu

import cuflame

gpu.attach()
for _step in range(3):
    with cuflame.label(**{"my key": "a,b={c} \u00e9&%41\n", "9": "x" * 256}):
        gpu.spin(1)
    gpu.spin(2)
    gpu.synchronise()
    time.sleep(0.6)
