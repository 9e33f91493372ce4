"""A loop that a library runs. The test writes that library."""

import sys
import time

import gpu
from given import slow

sys.path.insert(0, sys.argv[1])
import trainer


class Data:
    def __getitem__(self, index):
        if slow == "mine":
            time.sleep(0.04)  # planted


def step():
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(10))
    gpu.synchronise()


gpu.attach()
trainer.fit(step, Data(), slow)
