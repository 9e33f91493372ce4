"""What the PyTorch adapters add to a recording on a GPU, by spells with and without them in one process.

Exits with 1 if a target is missed.
"""

import argparse
import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import LIBRARY, Cuda, Recording
from spells import describe, interval
from subject import JOBS, Subject

HOOKS = {"with": "", "without": "-autograd,-modules,-inductor"}
MOST_POINTS = {"eager": 3, "train": 0.5}
SPELL_S = 0.2


def measure(subject, rounds):
    """The added time, as a share of a step with no profiler."""
    subject.connect()
    subject.ask("begin")
    subject.ask("run", 0.3)
    subject.pin()
    plain = statistics.median(subject.seconds_a_step(SPELL_S) for _ in range(3))
    times = {case: [] for case in HOOKS}
    for _ in range(rounds):
        for case in random.sample(list(HOOKS), len(HOOKS)):
            subject.ask("set", "CUFLAME_HOOKS", HOOKS[case])
            subject.ask("set", "CUFLAME_OUTPUT", subject.folder / case)
            subject.ask("call", LIBRARY, "cuflame_start")
            subject.pin()
            subject.ask("run", 0.03)
            times[case].append(subject.seconds_a_step(SPELL_S))
            subject.ask("call", LIBRARY, "cuflame_stop")
    subject.dismiss()
    subject.wait()
    assert [bool(Recording(subject.folder / case).summary["modules"]) for case in HOOKS] == [True, False]
    return plain, interval([(a - b) / plain for a, b in zip(*times.values(), strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eager", type=int, default=60, metavar="ROUNDS")
    parser.add_argument("--train", type=int, default=12, metavar="ROUNDS")
    missed = False
    for name, rounds in vars(parser.parse_args()).items():
        with tempfile.TemporaryDirectory() as scratch:
            cuda = Cuda(Path(scratch), real=True)
            folder = cuda.new_folder()
            plain, added = measure(Subject([*JOBS, name, "-", folder], folder, cuda.environment()), rounds)
        missed = missed or 100 * added[0] > MOST_POINTS[name]
        print(
            f"{name}: {plain * 1e3:.2f} ms a step; {describe(added, ' points', 100, 2)} in {rounds} rounds",
            flush=True,
        )
    return missed


if __name__ == "__main__":
    sys.exit(main())
