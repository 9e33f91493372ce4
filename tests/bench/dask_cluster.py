"""What the plugin costs the scheduler of 64 workers, on the stand-in. It exits with 1 if a target is missed.

Each worker is a process. It runs a task a second, which launches from 25 stacks, so that its deltas are at
least as large as a dask-cuda worker's. Spells with and without the plugin take turns, once the store is full:
from then on it has to make room, about once in a spell. The workers run at the lowest priority, so that on a
small machine the scheduler has a core when it wants one.
"""

import argparse
import gzip
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from bokeh.client import pull_session
from dask_plugin import Cuda, make_launchers, usage, watch_loop
from distributed import Client, wait

import cuflame.dask

KINDS, STACKS_A_TASK, TASKS_A_SECOND = 20, 25, 1
ROUNDS, SETTLE_S, FILL_S = 3, 5, 100
TARGET_CORE_SHARE, TARGET_HOLD_MS = 0.1, 50


def launch(kind):
    import itertools

    import gpu

    gpu.attach()
    if not hasattr(gpu, "launchers"):
        gpu.launchers = list(itertools.islice(make_launchers(), KINDS * STACKS_A_TASK))
    for chain in gpu.launchers[kind * STACKS_A_TASK :][:STACKS_A_TASK]:
        chain[0](chain[1:])


def under_load(client, seconds):
    """The scheduler's share of a core, and the longest hold of its event loop in ms."""
    workers = list(client.nthreads())
    used = sum(client.run_on_scheduler(usage)[0].values())
    client.run_on_scheduler(watch_loop)
    began, futures = time.monotonic(), []
    for turn in range(seconds * TASKS_A_SECOND):
        kind, name = turn % KINDS, f"{chr(ord('a') + turn % KINDS)}task"
        keys = [f"{name}-{time.time_ns()}{number}" for number in range(len(workers))]
        futures += client.map(launch, [kind] * len(workers), key=keys)
        time.sleep(max(began + (turn + 1) / TASKS_A_SECOND - time.monotonic(), 0))
    wait(futures)
    hold = client.run_on_scheduler(watch_loop)
    assert time.monotonic() - began < seconds + 1 or seconds <= SETTLE_S, "the machine cannot keep the pace"
    return (sum(client.run_on_scheduler(usage)[0].values()) - used) / (time.monotonic() - began), hold


def hold_of(client, action):
    client.run_on_scheduler(watch_loop)
    action()
    return client.run_on_scheduler(watch_loop)


def measure(client, seconds, period):
    def fetch_tab():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(client.dashboard_link.replace("/status", "/kernels/data")) as response:
            assert gzip.decompress(response.read())

    def open_profile_page():
        with pull_session(url=client.dashboard_link.replace("/status", "/profile")) as session:
            for _ in range(30):
                session.force_roundtrip()
                time.sleep(0.1)

    def register():
        client.register_plugin(cuflame.dask.GPUProfiler(period=period))

    queries = {
        "Client.profile()": client.profile,
        "opening the Profile page": open_profile_page,
        "a refresh of the Kernels tab": fetch_tab,
        "collect()": lambda: cuflame.dask.collect(client),
        "unregistering": lambda: client.unregister_scheduler_plugin("cuflame"),
    }
    under_load(client, SETTLE_S)
    register()
    for _ in range(FILL_S // SETTLE_S):
        under_load(client, SETTLE_S)
    client.unregister_scheduler_plugin("cuflame")
    open_profile_page()  # Bokeh's first page is slow
    bare, added, holds = [], [], {}
    for _ in range(ROUNDS):
        under_load(client, SETTLE_S)
        share, bare_hold = under_load(client, seconds)
        bare.append(share)
        found = {"without the plugin": bare_hold}
        found["opening the Profile page without it"] = hold_of(client, open_profile_page)
        found["registering"] = hold_of(client, register)
        under_load(client, SETTLE_S)
        share, found["under load"] = under_load(client, seconds)
        added.append(share - bare[-1])
        found |= {name: hold_of(client, query) for name, query in queries.items()}
        holds = {name: max(ms, holds.get(name, 0)) for name, ms in found.items()}
    print(f"without the plugin: {statistics.mean(bare):.1%} of a core")
    print(f"with it: {statistics.mean(added):.1%} more ({min(added):.1%} to {max(added):.1%})")
    for name, ms in holds.items():
        print(f"  longest hold, {name}: {ms:.0f} ms")
    kernels = cuflame.dask.collect(client).summary().totals.kernels
    tasks = (FILL_S + ROUNDS * (seconds + SETTLE_S)) * TASKS_A_SECOND * len(client.nthreads())
    assert kernels == tasks * STACKS_A_TASK, kernels
    return statistics.mean(added) > TARGET_CORE_SHARE or max(holds.values()) >= TARGET_HOLD_MS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=40, help="of a spell")
    parser.add_argument("--period", default="1s", help="the plugin's")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/scheduler.json"
        env = Cuda(Path(folder), real=False).environment(PYTHONPATH=":".join(sys.path))
        # The watch that Dask and cuflame keep over so many workers would fill a small machine.
        env["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
        env["DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL"] = "1s"
        env["DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL"] = "10s"
        env["CUFLAME_HOOKS"] = "-sampler"
        common = ["--scheduler-file", file, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        dask = [sys.executable, "-m", "dask"]
        worker = ["nice", "-n", "19", *dask, "worker", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        commands = [[*dask, "scheduler", "--port", "0"], *[worker] * options.workers]
        processes = [
            subprocess.Popen([*words, *common], env=env, stderr=subprocess.DEVNULL) for words in commands
        ]
        try:
            with Client(scheduler_file=file, timeout=300) as client:
                client.wait_for_workers(options.workers)
                return measure(client, options.seconds, options.period)
        finally:
            for process in processes:
                process.kill()
                process.wait()


if __name__ == "__main__":
    sys.exit(main())
