"""What cuflame costs real jobs on a GPU, by their own clocks.

Each figure is of whole processes. They warm up side by side, and then take their timed steps one at a time.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import TESTS, TIMEOUT_S, Cuda
from processes import OURS, under_tool
from spells import NONE

JOBS = ["lightning_lora", "generate", "flax_train"]


def read(process, pattern):
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
    raise RuntimeError(f"{process.args} ended with {process.wait()}")


def run_group(cuda, job, tools):
    """Each tool, with its milliseconds a step."""
    script = [sys.executable, "-u", TESTS / "bench/subjects/gated.py", TESTS / f"gpu/jobs/{job}.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    processes = []
    try:
        for tool in tools:
            command, env = under_tool(cuda, tool, script, cuda.new_folder())
            env |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
            processes.append(subprocess.Popen(list(map(str, command)), env=env, text=True, **pipes))
        for process in processes:
            read(process, "ready$")
        times = []
        for process in processes:
            print(file=process.stdin, flush=True)
            times.append(float(read(process, r"([\d.]+) ms/")[1]))
    finally:
        for process in processes:
            process.stdin.close()
        for process in processes:
            process.wait(TIMEOUT_S)
    return zip(tools, times, strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--at-once", type=int, default=12, help="as many as fit the GPU's memory")
    options = parser.parse_args()
    for job in options.jobs:
        tools = [tool for _ in range(options.repeats) for tool in random.sample(OURS, len(OURS))]
        with tempfile.TemporaryDirectory() as scratch:
            cuda = Cuda(Path(scratch), real=True)
            groups = [tools[at : at + options.at_once] for at in range(0, len(tools), options.at_once)]
            runs = [run for group in groups for run in run_group(cuda, job, group)]
            plain = statistics.median(ms for tool, ms in runs if tool == NONE)
            print(f"{job}: {plain:.2f} ms a step. Each process, against that median")
            for tool in OURS:
                print(f"  {tool:<14}", *(f"{ms / plain - 1:+7.1%}" for each, ms in runs if each == tool))


if __name__ == "__main__":
    main()
