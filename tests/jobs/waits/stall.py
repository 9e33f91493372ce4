import time

import gpu

gpu.attach()
stream = gpu.new_stream()


def launch(ms):
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(ms, stream))  # first


for _ in range(5):
    launch(1)
    time.sleep(0.03)
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1, stream))  # second
gpu.synchronise()
