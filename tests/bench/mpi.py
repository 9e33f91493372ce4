"""What `run --mpi` adds to an MPI call. It needs mpicc and mpirun, and no GPU."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import TESTS, Cuda
from mpi_tools import LOOPBACK, build, mpirun
from spells import describe, interval

CALLS_A_SPELL = 20_000


def measure(cuda, program, ranks, depth, rounds):
    command = [*mpirun(ranks), program, rounds, CALLS_A_SPELL, depth]
    recording = cuda.record(*command, options=["--mpi"], **LOOPBACK)
    pairs = [[float(ns) for ns in line.split()] for line in recording.process.stdout.splitlines()]
    lost = ranks * rounds * CALLS_A_SPELL - recording.summary["calls"][0]["calls"]
    print(
        f"  ranks {ranks}, {depth:>2} more frames: "
        f"{describe(interval([plain for _, plain in pairs]), ' ns', places=0)} a call, "
        f"{describe(interval([timed - plain for timed, plain in pairs]), ' ns', places=0)} added, "
        f"ratio {describe(interval([timed / plain for timed, plain in pairs]), '', places=2)}, {lost} lost"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    print(f"MPI_Allreduce of one integer: medians of {options.rounds} rounds, with 95% intervals")
    with tempfile.TemporaryDirectory() as folder:
        program = build("mpicc", TESTS / "bench/subjects/mpi_calls.c", Path(folder))
        cuda = Cuda(Path(folder), real=False)
        for ranks, depth in ((1, 0), (1, 40), (2, 0)):
            measure(cuda, program, ranks, depth, options.rounds)


if __name__ == "__main__":
    main()
