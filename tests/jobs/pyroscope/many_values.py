import time

import gpu

import cuflame

gpu.attach()
for step in range(300):
    with cuflame.label(step=step, phase="train", service_name="mine", profile_id=1):
        gpu.spin(0.01)
    time.sleep(0.008)
