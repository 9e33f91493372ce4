"""What many of the programs in tests/jobs/ do."""

import ctypes
import json

import gpu


def work(count, name):
    for _ in range(count):
        gpu.spin(1, name=name)
    gpu.synchronise()


def work_on_kernels(count):
    for number in range(count):
        gpu.spin(0.01, name=b"k%d" % number)
    gpu.synchronise()


def flood(count, name=b"spin"):
    arguments = gpu.launch_arguments(0.001, name=name)
    for _ in range(count):
        gpu.driver.cuLaunchKernel(*arguments)


def mib(count):
    return ctypes.c_size_t(count << 20)


def kernels(profile):
    return {row.name: row.calls for row in profile.summary().kernels}


def show(profile):
    summary = profile.summary()
    losses = {name: count for name, count in summary.losses.items() if count}
    totals = summary.totals
    print(
        json.dumps(
            {
                "losses": losses,
                "kernels": totals.kernels,
                "ns": totals.kernel_ns,
                "unattributed": totals.unattributed,
            }
        )
    )
