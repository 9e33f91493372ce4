"""How close `--budget 1` comes to the exact figures, and how often its margins cover them.

Every cycle or step of a program does the same work, so the figures for one are compared, and the exact run
can be shorter. Without a GPU it runs on the stand-in. Exits with 1 if a line with 5% or more of the GPU time
is off by more than 5%, or if the margins miss more than one row in ten.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import CUFLAME, Cuda, Recording, cuflame, gpu_count
from patterns import LEAST_SHARE, PATTERNS, SITES, by_site, record
from subject import JOBS, Subject

TARGET = 0.05
LEAST_COVERED = 0.9
LEAST_SHARE_OF_A_ROW = 0.005
EXACT_SECONDS = 3


def measure_pattern(cuda, name, seconds, budget):
    recording, done = record(cuda, name, seconds, budget)
    return recording, done["cycles"]


def measure_job(cuda, name, seconds, budget):
    folder = cuda.new_folder()
    command = [CUFLAME, "run", "-o", folder, "--budget", budget or "", *JOBS, name, "-", folder]
    # Under a budget the backward pass has no forward lines.
    subject = Subject(command, folder, cuda.environment(CUFLAME_HOOKS="" if budget else "-autograd"))
    subject.connect()
    subject.ask("begin")
    steps = subject.ask("run", 0)[1] + subject.ask("run", seconds)[1]
    subject.dismiss()
    subject.wait()
    return Recording(folder), steps


def summary_of(recording, *options):
    """PyTorch's own lines count as the job's, so that there are more."""
    return json.loads(
        cuflame(
            "summary", recording.folder, "--json", "--own", "torch.nn", "--own", "torch.optim", *options
        ).stdout
    )


def total_of(summary):
    totals = summary["totals"]
    return totals["kernel_ns"] + totals["copy_ns"] + totals["memset_ns"], totals.get("gpu_margin_ns", 0)


def rows_of(name, recording, steps):
    """The GPU time of each for one step, and its margin."""
    summary = summary_of(recording)
    rows = {
        (table, row["name"]): (row["total_ns"], row.get("margin_ns", 0))
        for table in ("lines", "kernels")
        for row in summary[table]
        if name not in PATTERNS
    }
    for site in by_site(recording, steps).keys() & SITES:  # all of them launch through one line
        rows["lines", site] = total_of(summary_of(recording, "--match", f"{site}"))
    rows["all", ""] = total_of(summary)
    return {row: (ns / steps, margin / steps) for row, (ns, margin) in rows.items()}


def compare(estimated, exact):
    """Returns the worst error of a line that matters, and for each row whether its margin covers it."""
    worst, covered = 0, []
    for (table, name), (truth, _) in exact.items():
        value, margin = estimated.get((table, name), (0, 0))
        share, error = truth / exact["all", ""][0], value / truth - 1 if truth else 0
        if share < LEAST_SHARE_OF_A_ROW:
            continue
        covered.append(abs(value - truth) <= margin)
        if share >= LEAST_SHARE or not covered[-1]:
            print(f"  {share:5.1%} of the time, {error:+6.1%} ±{margin / truth:.1%}  {table} {name[:70]}")
        if share >= LEAST_SHARE and table == "lines":
            worst = max(worst, abs(error))
    return worst, covered


def main():
    real = gpu_count() > 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=[*PATTERNS, *(["eager", "graph"] if real else [])])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the recordings")
    options = parser.parse_args()
    print(f"--budget 1 for {options.seconds:g} s on {'the GPU' if real else 'the stand-in (no GPU)'}")
    worst, covered = 0, []
    for name in options.programs:
        measure = measure_pattern if name in PATTERNS else measure_job
        with tempfile.TemporaryDirectory() as folder:
            cuda = Cuda(Path(tempfile.mkdtemp(prefix=name, dir=options.keep or folder)), real)
            exact = rows_of(name, *measure(cuda, name, EXACT_SECONDS, None))
            recording, steps = measure(cuda, name, options.seconds, 1)
            print(f"{name}: coverage {recording.summary['coverage']:.2%} in {steps} steps", flush=True)
            its_worst, its_covered = compare(rows_of(name, recording, steps), exact)
        print(f"  worst line {its_worst:.1%}; the margins cover {sum(its_covered)} of {len(its_covered)}")
        worst, covered = max(worst, its_worst), covered + its_covered
    return worst > TARGET or sum(covered) < LEAST_COVERED * len(covered)


if __name__ == "__main__":
    sys.exit(main())
