"""How much the plugin slows a dask-cuda job. It needs a GPU, and exits with 1 if the target is missed.

One cluster takes turns with the plugin and without, since two clusters differ by some percent anyway. For
"without", CUPTI is taken out of the workers. Rounds differ by some 10%, mostly because Dask places the tasks
anew, and so moves more or fewer bytes. The adjusted figure takes that out, by a linear fit on counts that
are not cuflame's.
"""

import argparse
import ctypes
import random
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS), str(TESTS / "gpu/jobs"), str(TESTS / "cluster")]

from harness import BARE_CLIENT, SITE, wait_for  # noqa: E402

sys.path.append(str(SITE))

import dask_cuda_arrays as job  # noqa: E402
import device_counts  # noqa: E402
import numpy as np  # noqa: E402
from distributed import Client  # noqa: E402
from spells import BARE, EXACT, NONE, describe, interval  # noqa: E402

import cuflame.dask  # noqa: E402

TARGET = 0.03


def call_bare_client(path, *names):
    import cupy

    for name in names:
        cupy.cuda.Device().synchronize()
        ctypes.CDLL(path)[name]()


def launch_once():
    import cupy

    cupy.ones(1).get()


def run_round(client):
    """Its seconds, and the GB that it spilled and transferred."""
    client.run(launch_once)  # the first after CUPTI's start takes milliseconds
    began = time.perf_counter()
    job.work()
    seconds = time.perf_counter() - began
    wait_for(lambda: device_counts.has_released_all(client))
    return [seconds, *(size / 1e9 for size in device_counts.take(client))]


def run_case(client, case):
    if case == EXACT:
        client.register_plugin(cuflame.dask.GPUProfiler())
    else:
        calls = ["bare_start"] if case == BARE else ["bare_start", "bare_stop", "bare_detach"]
        client.run(call_bare_client, str(BARE_CLIENT), *calls)
    figures = run_round(client)
    if case == EXACT:
        statuses = cuflame.dask.status(client).values()
        assert all(status.recording and status.operations > 1000 for status in statuses), statuses
        client.unregister_scheduler_plugin("cuflame")
    elif case == BARE:
        client.run(call_bare_client, str(BARE_CLIENT), "bare_stop")
    return figures


def slowdown(pairs, adjusted=False):
    """Each pair has a round without a profiler and one with it."""
    bare, plugged = np.array(pairs).transpose(1, 0, 2)
    more = plugged - bare
    terms = np.column_stack([np.ones(len(more)), *more.T[1:] * adjusted])
    return np.linalg.lstsq(terms, more[:, 0], rcond=None)[0][0] / bare[:, 0].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=900, help="of rounds")
    parser.add_argument("--fixed", action="store_true", help="with no spilling")
    parser.add_argument("--bare", action="store_true", help="also with the bare client, for CUPTI's own cost")
    options = parser.parse_args()
    rounds = {case: [] for case in [NONE, *[BARE] * options.bare, EXACT]}
    with job.start_cluster(spills=not options.fixed) as cluster, Client(cluster) as client:
        client.wait_for_workers(2)
        client.run(device_counts.begin)
        run_case(client, EXACT)  # compiles the kernels, and loads the CUPTI that suits the driver
        end = time.monotonic() + options.seconds
        while time.monotonic() < end:
            for case in random.sample([*rounds], len(rounds)):
                rounds[case].append(run_case(client, case))
                print("{}: {:.3f} s, {:.2f} GB spilled, {:.2f} transferred".format(case, *rounds[case][-1]))
    for case in [*rounds][1:]:
        pairs = list(zip(rounds[NONE], rounds[case]))
        plain, adjusted = interval(pairs, slowdown), interval(pairs, lambda some: slowdown(some, True))
        print(f"{case}, in {len(pairs)} pairs: slower by {describe(plain, '%', 100)}")
        print(f"  for the same bytes moved, by {describe(adjusted, '%', 100)}")
    return bool(adjusted[0] > TARGET)


if __name__ == "__main__":
    sys.exit(main())
