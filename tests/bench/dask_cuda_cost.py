"""How much the plugin slows a dask-cuda job. It needs a GPU, and exits with 1 if the target is missed.

CUPTI cannot be taken out of a worker again, so two clusters take turns, and only one has the plugin.
"""

import argparse
import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS), str(TESTS / "gpu/jobs")]

from harness import SITE  # noqa: E402

sys.path.append(str(SITE))

import dask  # noqa: E402
import dask_cuda_arrays as job  # noqa: E402
from distributed import Client  # noqa: E402
from spells import describe, interval  # noqa: E402

import cuflame.dask  # noqa: E402

TARGET = 0.03


def time_work(client):
    with client.as_current(), dask.config.set(scheduler=client):
        began = time.perf_counter()
        job.work()
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=400, help="of rounds, which differ by some 12%%")
    parser.add_argument("--fixed", action="store_true", help="with no spilling")
    options = parser.parse_args()
    with ExitStack() as stack:
        clusters = [stack.enter_context(job.start_cluster(spills=not options.fixed)) for _ in range(2)]
        bare, plugged = clients = [
            stack.enter_context(Client(each, set_as_default=False)) for each in clusters
        ]
        plugged.register_plugin(cuflame.dask.GPUProfiler())
        for client in clients:
            client.wait_for_workers(2)
            time_work(client)  # compiles the kernels
        times = {bare: [], plugged: []}
        end = time.monotonic() + options.seconds
        while time.monotonic() < end:
            for client in random.sample(clients, 2):
                times[client].append(time_work(client))
            print(
                f"{times[bare][-1]:.2f} s without the plugin, {times[plugged][-1]:.2f} s with it", flush=True
            )
        assert cuflame.dask.collect(plugged).summary().tasks, "it did not record"
        slowdown = interval([a / b - 1 for a, b in zip(times[plugged], times[bare])])
        print(f"slower by {describe(slowdown, '%', 100)} in {len(times[bare])} rounds", flush=True)
    return slowdown[0] > TARGET


if __name__ == "__main__":
    sys.exit(main())
