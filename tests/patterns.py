"""Runs scenarios/programs/patterns.c, and compares what a budget estimates with what is recorded exactly."""

import json
from collections import Counter

from harness import BUILD, PROGRAMS

PATTERNS = ["periodic", "bursty", "rare", "graphs"]
SITES = ["first", "second", "third", "seldom", "replay_long", "replay_short"]
LEAST_SHARE = 0.05


def record(cuda, pattern, number, budget=None):
    """Returns the recording, and what the program says it did."""
    command = [BUILD / "programs/patterns", PROGRAMS / "spin.ptx", pattern, number]
    recording = cuda.record(*command, options=["--budget", budget] if budget else [])
    return recording, json.loads(recording.process.stdout)


def by_site(recording, cycles, metric="gpu-time"):
    """For one cycle."""
    sums = Counter()
    for stack, value in recording.functions("--frames", "all", "--metric", metric).items():
        names = [frame.split(".")[0] for frame in stack]  # the compiler makes copies, such as first.isra.0
        sums[next((name for name in names if name in SITES), "the rest")] += value / cycles
    return sums


def errors(estimated, exact):
    """For each stack that matters: its share, and the estimate's relative error."""
    total = sum(exact.values())
    return {
        stack: (value / total, estimated.get(stack, 0) / value - 1)
        for stack, value in exact.items()
        if value >= LEAST_SHARE * total
    }
