"""How much the plugin slows a dask-cuda job. It needs a GPU, and exits with 1 if the target is missed.

CUPTI cannot be taken out of a worker again, so two clusters take turns, and only one has the plugin. Rounds
differ by some 10%, mostly because Dask places the tasks anew, and so moves more or fewer bytes. The adjusted
figure takes that out, by a linear fit on counts that are not cuflame's.
"""

import argparse
import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS), str(TESTS / "gpu/jobs"), str(TESTS / "cluster")]

from harness import SITE, wait_for  # noqa: E402

sys.path.append(str(SITE))

import dask  # noqa: E402
import dask_cuda_arrays as job  # noqa: E402
import device_counts  # noqa: E402
import numpy as np  # noqa: E402
from distributed import Client  # noqa: E402
from spells import describe, interval  # noqa: E402

import cuflame.dask  # noqa: E402

TARGET = 0.03


def run_round(client):
    """Its seconds, and the GB that it spilled and transferred."""
    with client.as_current(), dask.config.set(scheduler=client):
        began = time.perf_counter()
        job.work()
        seconds = time.perf_counter() - began
    wait_for(lambda: device_counts.has_released_all(client))
    return [seconds, *(size / 1e9 for size in device_counts.take(client))]


def slowdown(pairs, adjusted=False):
    """Each pair has a round without the plugin and one with it."""
    bare, plugged = np.array(pairs).transpose(1, 0, 2)
    more = plugged - bare
    terms = np.column_stack([np.ones(len(more)), *more.T[1:] * adjusted])
    return np.linalg.lstsq(terms, more[:, 0], rcond=None)[0][0] / bare[:, 0].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=900, help="of rounds")
    parser.add_argument("--fixed", action="store_true", help="with no spilling")
    options = parser.parse_args()
    with ExitStack() as stack:
        clusters = [stack.enter_context(job.start_cluster(spills=not options.fixed)) for _ in range(2)]
        clients = [stack.enter_context(Client(each, set_as_default=False)) for each in clusters]
        random.shuffle(clients)
        clients[1].register_plugin(cuflame.dask.GPUProfiler())
        for client in clients:
            client.wait_for_workers(2)
            client.run(device_counts.begin)
            run_round(client)  # compiles the kernels
        pairs = []
        end = time.monotonic() + options.seconds
        while time.monotonic() < end:
            rounds = {client: run_round(client) for client in random.sample(clients, 2)}
            pairs.append([rounds[client] for client in clients])
            words = ("{:.3f} s, {:.2f} GB spilled, {:.2f} transferred".format(*each) for each in pairs[-1])
            print("without: {}; with: {}".format(*words), flush=True)
        assert cuflame.dask.collect(clients[1]).summary().tasks, "it did not record"
        plain, adjusted = interval(pairs, slowdown), interval(pairs, lambda some: slowdown(some, True))
        print(f"in {len(pairs)} pairs, slower by {describe(plain, '%', 100)}")
        print(f"for the same bytes moved, by {describe(adjusted, '%', 100)}", flush=True)
    return bool(adjusted[0] > TARGET)


if __name__ == "__main__":
    sys.exit(main())
