"""What the adapters add to a recording on a GPU. Exits with 1 if a target is missed.

One recording goes on while they are switched on and off. A spell is short, since a machine's speed drifts,
and its figure is the median of its steps.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import LIBRARY, Cuda, Recording, under
from spells import describe, interval
from subject import JOBS, Subject

HOOKS = {"models": "-autograd,-modules,-inductor", "shapes": "-blas,-operators", "pools": "-pools"}
MOST_POINTS = {"eager": {"models": 3, "shapes": 1, "pools": 2}, "train": dict.fromkeys(HOOKS, 0.5)}
WARM_UP_STEPS, STEPS = 2, 5


def time_steps(subject):
    return statistics.median([subject.seconds_a_step(0) for _ in range(WARM_UP_STEPS + STEPS)][-STEPS:])


def share_with(hooks, recording, blocks):
    """Of the work, how much they were on for."""
    if hooks == "pools":
        return recording.totals["allocations"] / blocks
    if hooks == "shapes":
        rows = [row for row in recording.summary["kernels"] if "flops" in row]
        return sum(row["counted_ns"] for row in rows) / sum(row["total_ns"] for row in rows)
    stacks = recording.stacks("--metric", "count")
    return under(stacks, "[forward at]") / under(stacks, "autograd backward")


def measure(subject, seconds, hooks):
    """The added time, as a share of a step with no profiler."""
    subject.connect()
    subject.ask("begin")
    subject.ask("run", 0.3)
    subject.pin()
    plain = statistics.median(time_steps(subject) for _ in range(3))
    subject.ask("set", "CUFLAME_OUTPUT", subject.folder)
    subject.ask("call", LIBRARY, "cuflame_start")
    _, older_blocks = subject.ask("blocks")
    subject.ask("run", 0.5)
    subject.pin()
    times = {"+python": [], HOOKS[hooks]: []}
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for case in random.sample(list(times), len(times)):
            subject.ask("adapt", case)
            times[case].append(time_steps(subject))
    blocks = subject.ask("blocks")[1] - older_blocks
    subject.dismiss()
    subject.wait()
    share = share_with(hooks, Recording(subject.folder), blocks)
    assert 0.4 < share < 0.8, f"the adapters did not take turns: they were on for {share:.0%}"
    return plain, [(a - b) / plain for a, b in zip(*times.values(), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eager", type=float, default=60, metavar="SECONDS")
    parser.add_argument("--train", type=float, default=15, metavar="SECONDS")
    parser.add_argument("--hooks", choices=HOOKS, default="models")
    jobs = vars(parser.parse_args())
    hooks = jobs.pop("hooks")
    missed = False
    for name, seconds in jobs.items():
        if not seconds:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            cuda = Cuda(Path(scratch), real=True)
            folder = cuda.new_folder()
            subject = Subject([*JOBS, name, "-", folder], folder, cuda.environment())
            plain, shares = measure(subject, seconds, hooks)
        added = interval(shares)
        missed = missed or 100 * added[0] > MOST_POINTS[name][hooks]
        points = describe(added, " points", 100, 2)
        print(f"{name}: {plain * 1e3:.2f} ms a step; {points} in {len(shares)} rounds", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
