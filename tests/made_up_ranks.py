"""Profiles of several ranks: made-up ones, and the real ones of examples/faults/straggler.py."""

import json
from dataclasses import dataclass, field

from harness import MS, TESTS
from made_up import Work, frame_of, write_profile

ON_GPU, ON_HOST, EVEN = (TESTS / f"profiles/straggler-{name}-h100.json" for name in ("gpu", "host", "none"))
STEPS = 10  # in each second
LAUNCH = ("call", "cuLaunchKernel", "", 0)
GLOO = ("native", "c10d::ProcessGroupGloo::runLoop(int)", "/lib/libtorch_cpu.so", 0)


def kernel(line, name="gemm"):
    return [f"job.py:step:{line}", LAUNCH, name]


def nccl(line):
    return kernel(line, "ncclDevKernel_AllReduce")


def stall(line, *frames):
    return [
        f"job.py:step:{line}",
        *frames,
        LAUNCH,
        ("idle", "[stall]", "", 0),
        ("after", "library code", "", 0),
    ]


def launch_gap(line):
    return [f"job.py:step:{line}", LAUNCH, ("idle", "[launch gap]", "", 0)]


def mpi(line):
    return [f"job.py:step:{line}", ("call", "MPI_Allreduce", "", 0)]


def runs(count):
    """A step that counts its task's runs."""
    return [("range", "[task run]", "", 0)], 900, count


def spill():
    return [("marker", "[spill]", "", 0), LAUNCH, ("copy", "memcpy DtoH", "", 0)]


def plain_gap(name):
    return [("idle", name, "", 0)]


@dataclass
class Process:
    """Each of its seconds has all its `steps`: a stack, its ms, and its count unless that is STEPS."""

    labels: dict
    steps: list
    seconds: range = range(4)
    once: list = field(default_factory=list)  # stacks and their ms, in its first second
    gpus: int = 1
    complete: bool = True
    coverage: float = 1
    tasks: dict = field(default_factory=dict)  # more steps, by their task


def rank(number, *steps, job=None, **more):
    return Process({"rank": str(number)} | ({"job": job} if job else {}), list(steps), **more)


def worker(name, *steps, **more):
    return Process({"worker": name}, list(steps), **more)


def metric_of(stack):
    by_kind = {"call": "host-time", "idle": "idle", "after": "idle", "range": "range-time"}
    return by_kind.get(frame_of(stack[-1])[0], "gpu-time")


def work_of(process, name):
    steps = [({}, step) for step in process.steps]
    steps += [({"task": task}, step) for task, own in process.tasks.items() for step in own]
    timed = [(second, *step) for second in process.seconds for step in steps]
    timed += [(process.seconds[0], {}, (*step, 1)) for step in process.once]
    for second, task, (stack, ms, *count) in timed:
        gpus = [{"gpu": f"GPU-{name}-{gpu}"} for gpu in range(process.gpus)]
        for gpu in [{}] if metric_of(stack) in ("host-time", "range-time") else gpus:
            labels = {"process": name} | gpu | process.labels | task
            yield Work(
                stack, round(ms * MS), (*count, STEPS)[0], 0, second * 1000, 1000, labels, process.coverage
            )


def write_ranks(path, processes):
    work = [each for i, process in enumerate(processes) for each in work_of(process, str(i)) if each.ns]
    profile = json.loads(write_profile(path, work).read_text())
    metrics = [metric_of(each.stack) for each in work]
    for name in ("gpu-time", "host-time", "idle", "range-time"):
        values = [each.ns * (metric == name) for each, metric in zip(work, metrics)]
        profile["metrics"][name] = {"unit": "ns", "value": values}
    profile["metrics"]["count"]["value"] = [
        each.calls * (metric == "gpu-time") for each, metric in zip(work, metrics)
    ]
    profile["processes"] = [
        profile["processes"][0]
        | {"id": str(i), "pid": i, "complete": process.complete, "recorded_ns": len(process.seconds) * 10**9}
        | {"start_ns": process.seconds.start * 10**9, "end_ns": process.seconds.stop * 10**9}
        for i, process in enumerate(processes)
    ]
    path.write_text(json.dumps(profile))
    return path


def nccl_job(count, extra_ms, job=None, **more):
    """`extra_ms` has, by rank, the work of each second at line 2. All wait for the slowest."""
    most = max(extra_ms.values(), default=0)
    return [
        rank(
            n,
            (kernel(1), 400),
            (kernel(2), extra_ms.get(n, 0)),
            (nccl(3), 20 + most - extra_ms.get(n, 0)),
            job=job,
            **more,
        )
        for n in range(count)
    ]


def random_pool(chance):
    """Workers with different tasks, some of which never end, and with spills, restarts and late starts."""

    def steps_of_task(scale):
        steps = [
            (stack, chance.uniform(0, 60) * scale) for stack in (kernel(1), kernel(2), spill(), stall(1))
        ]
        return [*chance.sample(steps, 3), *[runs(chance.randint(1, 5))] * (chance.random() < 0.8)]

    processes = []
    for _ in range(6):
        labels = {"worker": str(chance.randrange(4)), "job": "a", "host": chance.choice("xyz")}
        tasks = {task: steps_of_task(chance.choice([1, 1, 5])) for task in chance.sample("abcd", 3)}
        seconds = range(chance.choice([0, 0, 1, 5]), chance.choice([6, 8, 8]))
        processes.append(Process(labels, [(kernel(3), 20)], seconds, tasks=tasks))
    return processes


def random_job(chance):
    """With every kind of time, restarts, late starts, several GPUs, several jobs and estimates."""
    stacks = [
        kernel(1),
        kernel(2),
        stall(1),
        stall(4),
        plain_gap("[queued, waiting]"),
        plain_gap("[start-up]"),
    ]
    stacks += chance.choice([[], [nccl(3)], [stall(3, GLOO)]])
    key, coverage = chance.choice(["rank", "rank", "worker"]), chance.choice([1, 1, 1, 0.9])
    processes = []
    for _ in range(12):
        start = chance.choice([0, 0, 1, 5])
        labels = {key: str(chance.randrange(5)), "job": chance.choice("aab"), "host": chance.choice("xyz")}
        steps = [(stack, chance.uniform(50, 100) * chance.choice([0, 1, 1, 1, 1, 3])) for stack in stacks]
        seconds, once = range(start, chance.choice([6, 8, 8])), [(stall(9), 500)]
        gpus, complete = chance.choice([1, 1, 2]), chance.random() < 0.7
        processes.append(
            Process(labels | {"task": chance.choice("ab")}, steps, seconds, once, gpus, complete, coverage)
        )
    return processes
