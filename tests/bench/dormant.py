"""What a dormant cuflame costs `storm` on a GPU. Exits with 1 if the target is missed.

Each round starts two processes, one of them dormant, and they take short turns on one core. Processes differ
anyway, so the other is then made dormant too. The change in their ratio is the figure within a process.
"""

import argparse
import math
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from cost import PROGRAMS
from harness import LIBRARY, Cuda
from spells import describe, interval
from subject import Subject

TARGET = 0.005
TURNS, TURN_S = 25, 0.008


def ratio(first, second):
    """Of a step of the first to one of the second."""
    logs = []
    for _ in range(TURNS):
        times = {subject: subject.seconds_a_step(TURN_S) for subject in random.sample([first, second], 2)}
        logs.append(math.log(times[first] / times[second]))
    return math.exp(statistics.median(logs))


def run_round(cuda, storm):
    variables = [{}, {"CUDA_INJECTION64_PATH": LIBRARY}]
    plain, dormant = subjects = [
        Subject(storm.command(None, None), cuda.new_folder(), cuda.environment(CUFLAME_DORMANT=1, **more))
        for more in variables
    ]
    for subject in random.sample(subjects, 2):
        subject.connect()
        subject.ask("begin")
        subject.ask("run", 0.03)
        subject.pin()
    assert ["cuflame-dormant" in each.threads().values() for each in subjects] == [False, True]
    between = ratio(dormant, plain)
    plain.ask("call", LIBRARY, "InitializeInjection")
    plain.pin()
    assert "cuflame-dormant" in plain.threads().values()
    within = ratio(plain, dormant) * between
    for subject in subjects:
        subject.dismiss()
    for subject in subjects:
        subject.wait()
    return between - 1, within - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=90)
    end = time.monotonic() + parser.parse_args().seconds
    rounds = []
    with tempfile.TemporaryDirectory() as scratch:
        cuda = Cuda(Path(scratch), real=True)
        (storm,) = (program for program in PROGRAMS if program.name == "storm")
        storm.build(cuda.folder)
        while time.monotonic() < end:
            rounds.append(run_round(cuda, storm))
    between, within = (interval(figures) for figures in zip(*rounds, strict=True))
    print(f"In {len(rounds)} rounds, slower by {describe(within, '%', 100, 2)} within a process,")
    print(f"and by {describe(between, '%', 100, 2)} between processes")
    return within[0] > TARGET


if __name__ == "__main__":
    sys.exit(main())
