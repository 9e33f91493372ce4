"""How close `--budget 1` comes to the exact figure, for each stack with 5% or more of the GPU time.

Every cycle or step of a program does the same work, so the figures for one are compared, and the exact run
can be shorter. Without a GPU it runs on the stand-in. Exits with 1 if a stack is off by more than 5%.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import CUFLAME, Cuda, Recording, gpu_count
from patterns import PATTERNS, by_site, errors, record
from subject import JOBS, Subject

TARGET = 0.05
EXACT_SECONDS = 3


def measure_pattern(cuda, name, seconds, budget):
    recording, done = record(cuda, name, seconds, budget)
    return recording, by_site(recording, done["cycles"])


def measure_job(cuda, name, seconds, budget):
    folder = cuda.new_folder()
    command = [CUFLAME, "run", "-o", folder, "--budget", budget or "", *JOBS, name, "-", folder]
    subject = Subject(command, folder, cuda.environment())
    subject.connect()
    subject.ask("begin")
    steps = subject.ask("run", 0)[1] + subject.ask("run", seconds)[1]
    subject.dismiss()
    subject.wait()
    recording = Recording(folder)
    return recording, {stack: value / steps for stack, value in recording.stacks().items()}


def main():
    real = gpu_count() > 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=[*PATTERNS, *(["eager", "graph"] if real else [])])
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    print(f"--budget 1 for {options.seconds:g} s on {'the GPU' if real else 'the stand-in (no GPU)'}")
    worst = 0
    for name in options.programs:
        measure = measure_pattern if name in PATTERNS else measure_job
        with tempfile.TemporaryDirectory() as folder:
            cuda = Cuda(Path(folder), real)
            _, exact = measure(cuda, name, EXACT_SECONDS, None)
            recording, estimated = measure(cuda, name, options.seconds, 1)
            coverage = recording.summary["coverage"]
        total = sum(estimated.values()) / sum(exact.values()) - 1
        print(f"{name}: coverage {coverage:.2%}, total {total:+.1%}", flush=True)
        for stack, (share, error) in errors(estimated, exact).items():
            shown = stack if isinstance(stack, str) else ";".join(stack)[-100:]
            print(f"  {share:4.0%} of the time, {error:+6.1%}  {shown}")
            worst = max(worst, abs(error))
    return worst > TARGET


if __name__ == "__main__":
    sys.exit(main())
