"""What cuflame costs on a GPU, beside no profiler, a bare CUPTI client and other profilers.

Exits with 1 if a target is missed.
"""

import argparse
import importlib.util
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import TESTS, Cuda, execute, gpu_count
from processes import NSIGHT, OURS, PEERS, is_installed, run_each
from spells import BARE, BUDGET, EXACT, NONE, STOPPED, Spells, describe, interval, reported_cost
from subject import JOBS, Subject


@dataclass
class Program:
    name: str
    rounds: int  # of spells
    repeats: int  # of whole processes
    seconds: float  # of each process
    needs: tuple = ()
    at_once: int = 1  # how many of its processes may be alive
    threads: int = 0
    spell_s: float = 0.15
    binary: Path = None

    @property
    def is_python(self):
        return not self.threads

    @property
    def peers(self):
        return [peer for peer in PEERS if (peer == NSIGHT or "torch" in self.needs) and is_installed(peer)]

    def command(self, peer, folder):
        return [*JOBS, self.name, peer, folder] if self.is_python else [self.binary, self.threads]

    def build(self, folder):
        if not self.is_python:
            self.binary = folder / self.name
            streams = "per-thread" if self.threads > 1 else "legacy"
            source = TESTS / "bench/subjects/storm.cu"
            execute(["nvcc", "-O2", "-arch=native", "--default-stream", streams, source, "-o", self.binary])


PROGRAMS = [
    Program("storm", 31, 5, 0.7, threads=1),
    Program("threads", 41, 1, 0.7, threads=8),
    Program("train", 4, 1, 1, ("torch",), 3),  # for want of GPU memory
    # Long enough for our tables to become resident, and for the bare client's buffer to fill in each spell.
    Program("eager", 20, 1, 4, ("torch",), 7, spell_s=0.4),
    Program("graph", 16, 1, 0.7, ("torch",), 7),
    Program("dask", 16, 1, 1.5, ("cupy", "distributed"), 7),
]


class Targets:
    missed = False

    def judge(self, what, value, limit, text):
        self.missed = self.missed or value > limit
        print(f"  {'MISSED' if value > limit else 'met':<7}{what}: {text}", flush=True)

    def judge_share(self, what, figures, limit):
        self.judge(what, figures[0], limit, describe(figures, "%", 100, 2))


def report_spells(cuda, program, targets):
    folder = cuda.new_folder()
    subject = Subject(program.command("-", folder), folder, cuda.environment())
    subject.connect()
    subject.ask("begin")
    subject.ask("run", 0.3)
    spells = Spells(subject, program.spell_s)
    spells.run(program.rounds)
    subject.dismiss()
    subject.wait()
    step_us = statistics.median(spells.times[NONE]) * 1e6
    print(f"{program.name}: {step_us:.2f} us a step. Slowdown in {program.rounds} rounds (95% intervals)")
    for case in (BARE, EXACT, BUDGET, STOPPED):
        print(f"  {case:<18}{describe(spells.slowdown(case), '%', 100, 2)}")
    print(f"  {BUDGET}: {reported_cost(spells.summaries[BUDGET])}")
    if program.threads:
        added = spells.above(EXACT, BARE)
        targets.judge(
            "at most 0.3 us above the bare client", added[0], 0.3e-6, describe(added, " us", 1e6, 2)
        )
    elif program.name in ("eager", "graph"):
        points = 6 if program.name == "eager" else 1
        targets.judge_share(
            f"within {points}% of the bare client", spells.slowdown(EXACT, BARE), points / 100
        )
    elif program.name == "train":
        targets.judge_share("under 1%", spells.slowdown(EXACT), 0.01)
    if program.name in ("storm", "eager"):
        targets.judge_share(f"{BUDGET} within 1% of stopped", spells.slowdown(BUDGET, STOPPED), 0.01)
    elif points := {"train": 1, "graph": 3}.get(program.name):
        targets.judge_share(f"{BUDGET} at most {points}%", spells.slowdown(BUDGET), points / 100)
    return spells.slowdown(EXACT)[0]


def report_processes(cuda, program, targets, our_slowdown):
    repeats = [run_each(cuda, program, OURS + ([] if n else program.peers)) for n in range(program.repeats)]

    def above(tool, other, figure):
        return [
            getattr(runs[tool], figure) - getattr(runs[other], figure) for runs in repeats if tool in runs
        ]

    def slowdown(tool):
        ratios = [runs[tool].seconds_a_step / runs[NONE].seconds_a_step for runs in repeats if tool in runs]
        return statistics.median(ratios) - 1

    print(
        f"{program.name}: whole processes of {program.seconds:g} s, medians of {program.repeats}; peers once"
    )
    print(
        f"  {'':<18}{'slowdown':>9}{'our CPU':>9}{'memory':>10}{'start-up':>10}{'output':>11}{'coverage':>10}"
    )
    for tool in [*OURS[1:], *program.peers]:
        run = repeats[0][tool]
        memory, start_up = (
            statistics.median(above(tool, NONE, key)) for key in ("resident_bytes", "start_up_s")
        )
        print(
            f"  {tool:<18}{slowdown(tool):>9.1%}{run.cpu_share:>9.1%}{memory / 1e6:>+7.0f} MB"
            f"{start_up * 1e3:>+7.0f} ms{run.output_bytes / 1e6:>8.2f} MB{run.coverage:>10.2%}"
        )
    if "torch" in program.needs:
        memory = statistics.median(above(EXACT, BARE, "resident_bytes"))
        targets.judge("memory under 64 MB above the bare client", memory, 64e6, f"{memory / 1e6:.0f} MB")
    if program.name == "storm":
        start_up = interval(above(EXACT, BARE, "start_up_s"))
        what = "start-up under 100 ms above the bare client"
        targets.judge(what, start_up[0], 0.1, describe(start_up, " ms", 1e3, 0))
    if program.name == "eager" and program.peers:
        ours, best = our_slowdown or slowdown(EXACT), min(map(slowdown, program.peers))
        targets.judge("at most a third of the best peer", ours, best / 3, f"{ours:.1%} against {best:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [program.name for program in PROGRAMS]
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=f"of {', '.join(names)}; default: all")
    parser.add_argument("--only", choices=["spells", "processes"])
    parser.add_argument("--rounds", type=int, help="of spells")
    parser.add_argument("--repeats", type=int, help="of whole processes")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(names):
        parser.error(f"no such program: {', '.join(unknown)}")
    if not gpu_count():
        parser.error("this needs an NVIDIA GPU; without one, try ./dev bench stand-in")
    print(execute(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]).stdout.strip())
    targets = Targets()
    for program in (each for each in PROGRAMS if each.name in (options.programs or names)):
        if missing := [package for package in program.needs if not importlib.util.find_spec(package)]:
            print(f"{program.name}: SKIPPED, needs {', '.join(missing)}")
            continue
        program.rounds, program.repeats = options.rounds or program.rounds, options.repeats or program.repeats
        with tempfile.TemporaryDirectory() as folder:
            cuda = Cuda(Path(folder), real=True)
            program.build(cuda.folder)
            ours = report_spells(cuda, program, targets) if options.only != "processes" else None
            if options.only != "spells":
                report_processes(cuda, program, targets, ours)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
