"""Stands where PyTorch's module.py does, and holds a library's models."""

import time


def _call_impl(forward, argument):
    forward(argument)


def attend(gpu, kernel_ms):
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(kernel_ms, name=b"attend"))


def plan_and_run(gpu):
    time.sleep(0.05)
    attend(gpu, 2)


def run_planned(gpu):
    attend(gpu, 30)


def run_other(gpu):
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(30, name=b"step"))
