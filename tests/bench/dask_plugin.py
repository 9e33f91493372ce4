"""What the Dask plugin costs a worker and the scheduler, with 2,000 distinct stacks in each delta.

It runs on the GPU if there is one, else on the stand-in, and exits with 1 if a target is missed. The worker
and the scheduler are processes of their own. Each figure is set against the same load without the plugin.
"""

import argparse
import asyncio
import gc
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS)]

from harness import PROGRAMS, SITE, Cuda, gpu_count  # noqa: E402

sys.path += [str(SITE), str(PROGRAMS)]

import psutil  # noqa: E402
from distributed import Client  # noqa: E402

import cuflame.dask  # noqa: E402

STACKS, SHARED_DEPTH, OWN_DEPTH = 2000, 20, 10
TARGET_HOLD_MS, TARGET_CORE_SHARE, TARGET_MB = 10, 0.05, 100
MB = 1e6


def make_launchers():
    """Each has OWN_DEPTH Python frames that no other has, under SHARED_DEPTH that all have."""
    import gpu

    chance = random.Random(0)
    names = [b"kernel_%d" % number for number in range(100)]
    source = "".join(f"def f{n}(rest):\n    rest[0](rest[1:])\n" for n in range(STACKS))
    functions = {}
    exec(compile(source, "/srv/project/model.py", "exec"), functions)
    shared = [functions[f"f{n}"] for n in range(SHARED_DEPTH)]
    for number in range(STACKS):
        own = [functions[f"f{n}"] for n in (number, *chance.sample(range(STACKS), OWN_DEPTH - 1))]
        name = names[number % len(names)]
        yield [*shared, *own, lambda _, name=name: gpu.spin(0.002, name=name)]


def load(seconds):
    """Launches from every stack once a second, evenly."""
    import gpu

    gpu.attach()
    launchers = gpu.launchers = getattr(gpu, "launchers", None) or list(make_launchers())
    began = time.monotonic()
    for turn in range(seconds * STACKS):
        chain = launchers[turn % STACKS]
        chain[0](chain[1:])
        if turn % 20 == 19:
            time.sleep(max(began + turn / STACKS - time.monotonic(), 0))


def watch_loop():
    """Times each callback of the event loop: by the clock, so that waiting for the GIL counts too.

    Python's garbage collector is left out. It holds a scheduler's loop as long without the plugin.
    """
    if not hasattr(asyncio.Handle, "longest"):
        run, loop_thread = asyncio.Handle._run, threading.get_ident()

        collecting = [0.0, 0.0]  # the seconds so far, and the latest start

        def time_collection(phase, _):
            if phase == "stop":
                collecting[0] += time.perf_counter() - collecting[1]
            collecting[1] = time.perf_counter()

        def timed(handle):
            began = time.perf_counter() - collecting[0]
            run(handle)
            if threading.get_ident() == loop_thread:
                took = time.perf_counter() - collecting[0] - began
                asyncio.Handle.longest = max(asyncio.Handle.longest, took)

        gc.callbacks.append(time_collection)
        asyncio.Handle._run, asyncio.Handle.longest = timed, 0
    longest, asyncio.Handle.longest = asyncio.Handle.longest, 0
    return longest * 1000


def usage():
    """CPU seconds by kind of thread, and resident bytes."""
    names = {thread.native_id: thread.name for thread in threading.enumerate()}
    seconds = {}
    for task in Path("/proc/self/task").iterdir():
        name = names.get(int(task.name)) or (task / "comm").read_text().strip()
        kind = (
            "task" if name.startswith("Dask-Default") else name if name.startswith("cuflame") else "the rest"
        )
        seconds[kind] = seconds.get(kind, 0) + int((task / "schedstat").read_text().split()[0]) / 1e9
    return seconds, psutil.Process().memory_info().rss


class Cluster:
    def __init__(self, client):
        self.client = client

    def on(self, where, function, *arguments):
        if where == "scheduler":
            return self.client.run_on_scheduler(function, *arguments)
        return next(iter(self.client.run(function, *arguments).values()))

    def under_load(self, seconds):
        """For the worker and the scheduler: the longest hold, shares of a core by thread, and memory."""
        places = ("worker", "scheduler")
        self.client.submit(load, 3, pure=False).result()
        future = self.client.submit(load, seconds + 2, pure=False)
        time.sleep(1)
        before = {where: self.on(where, usage)[0] for where in places}
        for where in places:
            self.on(where, watch_loop)
        time.sleep(seconds)
        found = {}
        for where in places:
            hold = self.on(where, watch_loop)
            cpu, memory = self.on(where, usage)
            found[where] = (
                hold,
                {kind: (cpu[kind] - before[where].get(kind, 0)) / seconds for kind in cpu},
                memory,
            )
        future.result()
        return found


def keep_a_delta(dask_worker):
    relay = dask_worker.plugins["cuflame"].half.relay
    options = relay.server.request_callback.wildcard_router.rules[0].target_kwargs

    async def forward(body):
        dask_worker.delta = max(body, getattr(dask_worker, "delta", b""), key=len)
        return (500, "down") if getattr(dask_worker, "down", False) else await relay.forward(body)

    options["forward"] = forward
    return relay.socket


def replay_an_hour(path, body):
    """Posts 3,600 copies of a real delta to the worker's socket, one for each second of the last hour."""
    delta = json.loads(body)
    head = json.dumps(
        {key: value for key, value in delta.items() if key not in ("base_s", "sender", "sequence")}
    )
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("\0" + path)
        for second in range(3600):
            text = f'{{"base_s":{delta["base_s"] - 3600 + second},{head[1:]}'.encode()
            connection.sendall(
                b"POST /v1/deltas HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % len(text) + text
            )
            assert b" 204 " in connection.recv(4096)
    counts = delta["metrics"]["count"]["value"]
    return len({stack for stack, count in zip(delta["samples"]["stack"], counts) if count}), sum(counts)


async def refresh_tab(dask_scheduler):
    from cuflame.dask._tab import Query

    assert await dask_scheduler.extensions["cuflame"].tab.data(Query("default", 0, 0))


def measure(cluster, seconds):
    client = cluster.client
    without = cluster.under_load(seconds)
    client.register_plugin(cuflame.dask.GPUProfiler())
    path = cluster.on("worker", keep_a_delta)
    plugged = cluster.under_load(seconds)
    missed = False
    for where in without:
        (bare_hold, bare, _), (hold, cpu, _) = without[where], plugged[where]
        added = {kind: share - bare.get(kind, 0) for kind, share in cpu.items()}
        launching = added.pop("task", 0)
        print(
            f"{where}: longest hold of the event loop {hold:.1f} ms ({bare_hold:.1f} ms without the plugin)"
        )
        parts = ", ".join(f"{kind} {share:.1%}" for kind, share in added.items())
        print(f"  CPU added: {sum(added.values()):.1%} of a core ({parts})")
        if where == "worker":
            print(f"  and on the launching thread: {launching:.1%}")
        missed |= where == "worker" and (hold > TARGET_HOLD_MS or sum(added.values()) > TARGET_CORE_SHARE)

    cluster.on("worker", lambda dask_worker: setattr(dask_worker, "down", True))
    future = client.submit(load, 122, pure=False)
    sizes = [time.sleep(10) or cluster.on("worker", usage)[1] for _ in range(12)]
    print("worker, each 10 s of an outage:", *(f"{size / MB:.0f}" for size in sizes), "MB")
    body = cluster.on("worker", lambda dask_worker: setattr(dask_worker, "down", False) or dask_worker.delta)
    future.result()
    while (status := next(iter(cuflame.dask.status(client).values()))).undelivered:
        time.sleep(0.5)

    stacks, operations = replay_an_hour(path, body)
    assert stacks == STACKS, stacks
    print(f"after an hour's deltas of {len(body) // 1000} kB each, against no plugin:")
    for where in without:
        grown = (cluster.on(where, usage)[1] - without[where][2]) / MB
        print(f"  {where}: {grown:.0f} MB more")
        missed |= where == "worker" and grown > TARGET_MB
    for name, query in (
        ("Client.profile()", client.profile),
        ("a refresh of the Kernels tab", lambda: cluster.on("scheduler", refresh_tab)),
    ):
        cluster.on("scheduler", watch_loop)
        began = time.perf_counter()
        query()
        took = time.perf_counter() - began
        hold = cluster.on("scheduler", watch_loop)
        print(f"  {name} takes {took:.2f} s, and holds the scheduler's loop for {hold:.0f} ms")
    assert cuflame.dask.collect(client).summary().totals.kernels == status.operations + 3600 * operations
    return missed


def begin(description, default_seconds):
    """Says where the benchmark runs. Returns its seconds, and whether that is on a GPU."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=int, default=default_seconds)
    options = parser.parse_args()
    real = gpu_count() > 0
    print("on", "the GPU" if real else "the stand-in (no GPU)", "with", os.cpu_count(), "cores")
    return options.seconds, real


def main():
    seconds, real = begin(__doc__, 30)
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/scheduler.json"
        env = Cuda(Path(folder), real).environment(PYTHONPATH=":".join(sys.path))
        env["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"  # its own history of this load would grow
        common = [
            "--scheduler-file",
            file,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *words, *common], env=env, stderr=subprocess.DEVNULL
            )
            for words in (["scheduler", "--port", "0"], ["worker", "--nthreads", "1", "--no-nanny"])
        ]
        try:
            with Client(scheduler_file=file) as client:
                client.wait_for_workers(1)
                return measure(Cluster(client), seconds)
        finally:
            for process in reversed(processes):
                process.terminate()
                process.wait()


if __name__ == "__main__":
    sys.exit(main())
