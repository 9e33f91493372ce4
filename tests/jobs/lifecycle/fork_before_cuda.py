import multiprocessing
import warnings

import gpu
from given import when

import cuflame

warnings.filterwarnings("ignore", ".*fork")


def task(_):
    with cuflame.profile() as profile:
        gpu.attach()
        gpu.spin(1)
    return profile.summary().totals.kernels


def work():
    pool = multiprocessing.get_context("fork").Pool(2)
    print(pool.map(task, range(4)))
    pool.close()
    pool.join()


with cuflame.profile() as own:
    if when == "within":
        work()
if when == "after":
    work()
print(own.summary().totals.kernels, task(0))
